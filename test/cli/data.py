"""How files become inputs, and results files."""

import unittest

import numpy as np
from command import CSV_MLP, CommandTest, examples, table


class Data(CommandTest):
    def test_reproduces_tensorflow_from_csv_to_csv(self):
        (self.folder / "x.csv.gz").write_bytes((CSV_MLP / "input.csv.gz").read_bytes())
        result = self.succeed("grad --input x.csv.gz --output y.csv.gz --gradient g.csv", model=CSV_MLP / "model")
        self.assertEqual((result.stdout, result.stderr), ("", ""))
        self.check("y.csv.gz", table((CSV_MLP / "output.csv").read_text()), 1e-5)
        self.check("g.csv", table((CSV_MLP / "gradient.csv").read_text()), 1e-5)

    def test_standard_streams(self):
        self.check(table(self.succeed("run --input -", stdin="1,2,3\n").stdout), [[1, 8, 27]])
        self.check(table(self.succeed("grad --input x=- --output y.npy", stdin="1,2,3\n").stdout), [[3, 12, 27]])

    def test_csv_reads_back_exactly(self):
        self.save("x.csv", examples(5, 3))
        self.succeed("run --input x.csv --output y.csv --output y.npy")
        self.check("y.csv", self.load("y.npy"), tolerance=0)

    def test_reports_what_it_skips(self):
        result = self.succeed("run --input -", stdin="# made by hand\na;b;c\n0,5;2;3\n")
        self.check(table(result.stdout), [[0.125, 8, 27]])
        self.assertEqual(result.stderr.count("comment"), 1, result.stderr)

    def test_flags_settle_what_a_csv_leaves_in_doubt(self):
        flags = "--skip-lines 1 --header true --index-column true --delimiter bar --decimal-mark ,"
        result = self.succeed(f"run --input - {flags}", stdin="7|8|9|9\n0|1|2|3\nfirst|0,5|2|3\n")
        self.check(table(result.stdout), [[0.125, 8, 27]])

    def test_rows_take_the_shape_of_the_input(self):
        for signature, shape in [("column", [5]), ("vector", [3]), ("fixed", [2, 3]), ("sequence", [5, 4, 2])]:
            x = self.save("x.csv", examples(*shape))
            self.succeed(f"run --signature {signature} --input x.csv --output y.npy --output y.csv")
            self.check("y.npy", x**2)
            self.check("y.csv", np.reshape(x**2, (len(x), -1)))

    def test_a_vector_may_be_a_row_and_an_unknown_rank_is_two(self):
        self.succeed("run --signature vector --input - --output y.npy", stdin="1,2,3\n")
        self.check("y.npy", [1, 4, 9])
        self.succeed("run --signature any_rank --input - --output y.npy", stdin="1,2,3\n")
        self.check("y.npy", [[1, 4, 9]])

    def test_scalars(self):
        x = self.save("x.npy", examples(4, 3))
        self.check(table(self.succeed("run --signature total --input x.npy").stdout), [[np.sum(x**3)]])
        line = "run --signature scaled --input x=x.npy --input factor=-"
        self.check(table(self.succeed(line, stdin="2.5\n").stdout), 2.5 * x)
        self.refuse(line, 1, "scalar", stdin="2.5\n3.5\n")

    def test_shapes_that_do_not_fit(self):
        self.save("x.csv", examples(4, 3))
        self.save("x.npy", examples(4, 5))
        self.refuse("run --input x.npy", 1, "x.npy", "[4, 5]", "[?, 3]")
        self.refuse("run --signature column --input x.csv", 1, "x.csv")
        self.refuse("run --signature fixed --input x.csv", 1, "x.csv", "4 rows, not 2")
        self.refuse("run --signature sequence --input x.csv", 1, "x.csv", "multiple of 2")
        self.refuse("run --signature image --input x.csv", 1, "x.csv", ".npy")

    def test_empty_and_missing_input(self):
        self.refuse("run --input - --output y.csv", 1, "standard input")
        self.refuse("run --input absent.npy --output y.csv", 1, "absent.npy")
        self.save("x.npy", np.zeros((0, 3)))
        self.succeed("grad --input x.npy --output y.npy --gradient g.csv --hessian h.npy --batch-size 2")
        self.check("y.npy", np.zeros((0, 3)))
        self.check("h.npy", np.zeros((0, 3, 3)))
        self.assertEqual((self.folder / "g.csv").read_text(), "")

    def test_the_other_precision_is_converted_with_a_note(self):
        x = self.save("x.npy", examples(4, 3).astype("float32"))
        self.assertIn("from float32 to float64", self.succeed("run --input x.npy --output y.npy").stderr)
        self.check("y.npy", x.astype("float64") ** 3)

    def test_a_number_too_large_for_the_model_is_refused(self):
        model = {"model": CSV_MLP / "model"}
        self.save("ones.npy", np.ones((2, 12), "float32"))
        outputs = table(self.succeed("run --input ones.npy", **model).stdout).shape[1]
        for name in ("big.csv", "big.npy"):
            for flags, width in [("--input", 12), ("--input ones.npy --weights", outputs)]:
                with self.subTest(name=name, flags=flags):
                    line = f"grad {flags} {name} --gradient g.npy"
                    self.save(name, np.repeat([[np.inf], [-1e300]], width, 1))
                    self.refuse(line, 1, name, "float32", **model)
                    self.succeed(f"{line} --float64", **model)
                    self.save(name, np.repeat([[np.inf], [np.nan]], width, 1))
                    self.succeed(line, **model)

    def test_integers(self):
        run = "run --signature integers --input"
        self.assertEqual(self.succeed(f"{run} -", stdin="16777217,-5\n").stdout, "16777218,-4\n")
        self.refuse(f"{run} -", 1, "2.5", stdin="1,2\n3,2.5\n")
        self.refuse("grad --signature integers --input -", 2, "no floating output")

        self.save("x.npy", np.array([[1, 2]], "int64"))
        self.assertIn("from int64 to int32", self.succeed(f"{run} x.npy --output y.npy").stderr)
        self.assertEqual((self.load("y.npy").dtype, self.load("y.npy").tolist()), (np.int32, [[2, 3]]))
        self.save("x.npy", np.array([[1, 2**31]], "int64"))
        self.refuse(f"{run} x.npy", 1, "range of int32")
        self.save("x.npy", np.ones((1, 2)))
        self.refuse(f"{run} x.npy", 1, "float64", "int32")
        self.save("x.npy", np.ones((1, 3), "uint8"))
        self.refuse("run --input x.npy", 1, "uint8", "float64")


if __name__ == "__main__":
    unittest.main()
