"""Which columns of a CSV an input gets."""

import unittest

import numpy as np
from command import CommandTest, table

TWO = "run --signature two --output product=- --output scaled/a:b$c=d=doubled.csv"


def field(number, value):
    """One field of a Protocol Buffers message, of under 128 bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    value = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(value)]) + value


def quotient(dividend, divisor):
    """An ONNX model that divides one float64[?] by another."""

    def vector(name):
        return field(1, name) + field(2, field(1, field(1, 11) + field(2, field(1, field(2, "n")))))

    node = field(1, dividend) + field(1, divisor) + field(2, "q") + field(4, "Div")
    graph = field(1, node) + field(11, vector(dividend)) + field(11, vector(divisor)) + field(12, vector("q"))
    return field(1, 8) + field(8, field(2, 17)) + field(7, graph)


class Columns(CommandTest):
    def setUp(self):
        super().setUp()
        self.density = self.model(quotient("mass", "volume"))

    def model(self, contents):
        (self.folder / "model.onnx").write_bytes(contents)
        return {"model": "model.onnx"}

    def write(self, **files):
        for name, text in files.items():
            (self.folder / f"{name}.csv").write_text(text)

    def prints(self, line, expected, **settings):
        self.check(table(self.succeed(line, **settings).stdout), expected)

    def test_swapped_files_are_refused(self):
        for mass, volume in [
            ("mass", "volume"),
            ("Mass", "VOLUME"),
            ("mass (kg)", "volume_l"),
            ("mass_0", "volume[0]"),
            ("# mass", "# volume"),
        ]:
            with self.subTest(mass):
                self.write(m=f"{mass}\n6\n", v=f"{volume}\n2\n")
                self.prints("run --input mass=m.csv --input volume=v.csv", [[3]], **self.density)
                swapped = "run --input mass=v.csv --input volume=m.csv"
                self.refuse(swapped, 1, "v.csv is given for mass", "the input volume", "--use-columns", **self.density)
                by_hand = f"--use-columns mass={volume} --use-columns volume={mass}"
                if " " not in mass:
                    self.prints(f"{swapped} {by_hand}", [[1 / 3]], **self.density)

    def test_swapped_files_of_several_columns_are_refused(self):
        for header in ("{0}0,{0}1,{0}2", "{0}_x,{0}_y,{0}_z", "{0},{0}.1,{0}.2", "a_0,b_1,a_2"):
            with self.subTest(header):
                self.write(a=header.format("a") + "\n1,2,3\n", b=header.format("b") + "\n4,5,6\n")
                self.refuse(f"{TWO} --input a=b.csv --input b=a.csv", 1, "named for the input b")

    def test_standard_input_and_the_weights_are_checked_too(self):
        self.write(x="x0,x1,x2\n1,2,3\n", w="1,1,1\n", v="2\n")
        self.refuse("grad --input w.csv --weights x.csv", 1, "x.csv is given for y", "the input x")
        line = "run --input mass=- --input volume=v.csv"
        self.refuse(line, 1, "standard input is given for mass", stdin="volume\n2\n", **self.density)

    def test_one_file_serves_several_inputs_in_any_order(self):
        for text in (
            "mass,volume\n6,2\n1,4\n",
            "volume,id,mass\n2,iron,6\n4,cork,1\n",
            "Volume,id,Mass\n2,iron,6\n4,cork,1\n",
            "volume (m3),mass_error,mass [kg]\n2,9,6\n4,9,1\n",
            "# volume,mass\n2.0,6.0\n4.0,1.0\n",
        ):
            self.write(both=text)
            self.prints("run --input both.csv", [[3], [0.25]], **self.density)
            self.prints("run --input mass=both.csv --input volume=both.csv", [[3], [0.25]], **self.density)
        self.write(both="b_0,a_0,b_1,a_1,b_2,a_2\n4,1,5,2,6,3\n")
        self.prints(f"{TWO} --input both.csv", [[4, 10, 18]])
        self.check("doubled.csv", [[2, 4, 6]])

    def test_one_file_for_several_inputs_needs_their_names(self):
        self.write(both="mass,size\n6,2\n")
        self.refuse("run --input both.csv", 2, "columns of volume", "--use-columns", **self.density)
        self.prints("run --input both.csv --use-columns volume=size", [[3]], **self.density)

    def test_names_that_resemble_each_other(self):
        for dividend, divisor in [("t", "T"), ("x1", "x10"), ("x", "x_2")]:
            model = self.model(quotient(dividend, divisor))
            self.write(both=f"{divisor},{dividend}\n2,6\n", first=f"{dividend}\n6\n", second=f"{divisor}\n2\n")
            self.prints("run --input both.csv", [[3]], **model)
            self.refuse(f"run --input {dividend}=second.csv --input {divisor}=first.csv", 1, "named for", **model)

    def test_numbered_columns_out_of_order_are_refused(self):
        self.refuse("run --input -", 1, '"x2" after "x10"', "--use-columns x=", stdin="x1,x10,x2\n1,3,2\n")
        self.refuse("run --input -", 1, '"X1" after "X2"', stdin="X2,X1,X0\n3,2,1\n")
        self.refuse("run --input -", 1, "4 columns", stdin="X0,X1,X2,u\n1,2,3,4\n")
        self.prints("run --input - --use-columns x1,x2,x10", [[1, 8, 27]], stdin="x1,x10,x2\n1,3,2\n")
        self.prints("run --input -", [[1, 8, 27]], stdin="x9,x10,x11,label\n1,2,3,cat\n")

    def test_the_order_is_checked_whatever_else_the_header_holds(self):
        for header in ("x2 (m),x1 (m),x0 (m)", "x2/m,x1/s,x0/kg", "x_2_m,x_1_m,x_0_m", "X2,X1,bias", "# x2,x1,x0"):
            with self.subTest(header):
                self.refuse("run --input -", 1, '" after "', stdin=f"{header}\n3,2,1\n")
        self.prints("run --input - --use-columns x0,x1,x2", [[1, 8, 27]], stdin="# x2,x1,x0\n3,2,1\n")
        for header in ("x0 (m),x1 (m),x2 (m)", "x1,x2,bias", "x1,x2,x_bias", "# x0,x1,x2"):
            self.prints("run --input -", [[1, 8, 27]], stdin=f"{header}\n1,2,3\n")

    def test_other_names_are_taken_by_position(self):
        for signature in ("serving_default", "any_rank", "vector"):
            self.succeed(f"run --signature {signature} --input - --output y.npy", stdin="z,x,y\n0,1,-0\n")
            self.check(np.ravel(self.load("y.npy")), [0, 1, 0])
        self.write(p="a,b,c\n1,2,3\n")
        self.prints(f"{TWO} --input a=p.csv --input b=p.csv", [[1, 4, 9]])

    def test_a_column_of_text_is_refused_with_the_way_out(self):
        for text, name in [
            ("id,u,v,w\nfirst,1,2,3\n", "id"),
            ("u,v,w,label\n1,2,3,cat\n", "label"),
            ('u,note,v,w\n1,"wet, cold",2,3\n', "note"),
            ("1,2,3,cat\n", "4"),
        ]:
            with self.subTest(text):
                self.refuse("run --input -", 1, "--use-columns", "--skip-columns", stdin=text)
                self.refuse("run --signature any_rank --input -", 1, f'--skip-columns to "{name}"', stdin=text)
                self.prints(f"run --input - --skip-columns {name}", [[1, 8, 27]], stdin=text)

    def test_each_file_has_its_own_columns(self):
        self.write(p="id,u,v,w\nfirst,1,2,3\n", q="w,v,id,u\n6,5,first,4\n")
        both = "--signature two --input a=p.csv --input b=q.csv"
        self.prints(f"run {both} --output product=- --skip-columns id", [[6, 10, 12]])
        self.prints(f"run {both} --output product=- --skip-columns a=id --use-columns b=u,v,w", [[4, 10, 18]])
        self.prints("grad --input p.csv --weights q.csv --use-columns u,v,w --use-columns y=u,v,w", [[12, 60, 162]])
        self.refuse(f"run {both} --output product=- --use-columns u,v,w", 2, "a, b", "--use-columns NAME=")

    def test_bad_choices(self):
        self.write(p="id,u,v,w\nfirst,1,2,3\n")
        self.save("x.npy", np.ones((1, 3)))
        self.refuse("run --input p.csv --use-columns u,v,typo", 1, '"typo"', '"id", "u", "v", "w"')
        self.refuse("run --input p.csv --use-columns u,v", 1, "2 columns, but 3")
        self.refuse("run --input p.csv --use-columns x=", 2, "must name a column")
        self.refuse("run --input x.npy --skip-columns id", 2, "no CSV input")


if __name__ == "__main__":
    unittest.main()
