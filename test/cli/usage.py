"""Flags, names, and the exit status."""

import shutil
import subprocess
import unittest

from command import CSV_MLP, MODEL, REFERENCE, TAPEGRAD, CommandTest, examples, table


def bare(*arguments):
    return subprocess.run([TAPEGRAD, *arguments], capture_output=True, text=True, check=False)


class Usage(CommandTest):
    def setUp(self):
        super().setUp()
        self.x = self.save("x.csv", examples(4, 3))

    def test_help_and_version(self):
        for arguments, pattern in [
            (["--version"], r"^tapegrad \d+\.\d+\.\d+\n$"),
            (["--help"], r"(?s)inspect.*run.*grad"),
            (["grad", "--help"], r"(?s)--input.*--gradient.*--hessian.*--batch-size"),
        ]:
            result = bare(*arguments)
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assertRegex(result.stdout, pattern)

    def test_needs_a_subcommand_and_a_model(self):
        for arguments in [[], ["train", MODEL], ["run"], ["inspect", MODEL, MODEL]]:
            result = bare(*arguments)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn("--help", result.stderr)

    def test_takes_the_model_after_the_flags(self):
        self.check(table(bare("run", "--input", self.folder / "x.csv", MODEL).stdout), self.x**3)

    def test_inspect(self):
        for model in (CSV_MLP / "model", CSV_MLP / "model" / "saved_model.pb"):
            printed = self.succeed("inspect --tags serve", model=model).stdout
            for fragment in ("serving_default", "layer_0", "layer_3", "float32"):
                self.assertIn(fragment, printed)
            self.assertNotIn("assigns variables", printed)
        self.assertIn("assigns variables", self.succeed("inspect --signature stateful").stdout)

    def test_bad_flags(self):
        for flags in (
            "--batch-size 0",
            "--batch-size -1",
            "--batch-size 1.5",
            "--batch-size 99999999999999999999",
            "--threads 0",
            "--threads 1000000",
            "--device tpu",
            "--gradient g.csv",
            "--colour",
        ):
            self.refuse(f"run --input x.csv {flags}", 2, flags.split()[0])

    def test_threads_and_device(self):
        self.check(table(self.succeed("run --input x.csv --threads 1 --device cpu").stdout), self.x**3)
        self.refuse("run --input x.csv --device cuda --output y.csv", 1, "CUDA")

    def test_bad_models(self):
        self.refuse("inspect", 1, "absent", model="absent")
        self.refuse("run --input x.csv", 1, "EagerPyFunc", model=REFERENCE / "unsupported" / "string_ops")
        self.refuse("inspect --signature third", 1, "third", "serving_default")
        self.refuse("inspect --tags serve,gpu", 1, "gpu")

    def test_names_are_needed_among_several_candidates(self):
        both = "--signature two --input a=x.csv --input b=x.csv"
        self.refuse("run", 2, "--input", "x")
        self.refuse("run --signature two --input x.csv --output product=-", 2, "a, b", "--input NAME=FILE")
        self.refuse(f"run {both}", 2, "largest, product", "--output NAME=FILE")
        self.refuse(f"grad {both} --gradient a=g.csv", 2, "product", "--of")
        self.refuse(f"grad {both} --of product", 2, "a, b", "--gradient NAME=FILE")
        self.refuse(f"grad {both} --of product --jacobian j.npy", 2, "a, b", "--jacobian NAME=FILE")

    def test_wrong_names(self):
        self.refuse("run --input typo=x.csv", 2, "typo")
        self.refuse("run --input x.csv --output typo=y.csv", 2, "typo")
        self.refuse("grad --input x.csv --of typo", 2, "typo")
        self.refuse("grad --input x.csv --gradient typo=g.csv", 2, "typo")
        self.refuse("run --input x.csv --input serving_default_x:0=x.csv", 2, "twice")

    def test_only_the_inputs_of_the_outputs_asked_for_are_needed(self):
        self.succeed("run --signature two --input a=x.csv --output scaled/a:b$c=d=y.csv")
        self.check("y.csv", 2 * self.x)
        self.refuse("run --signature two --input a=x.csv --output product=y.csv", 2, "b")

    def test_tensor_names(self):
        x = "serving_default_layer_0:0"
        y = "StatefulPartitionedCall:0"
        shutil.copy(CSV_MLP / "input.csv.gz", self.folder)
        line = f"grad --input {x}=input.csv.gz --output {y}=y.csv --of {y} --gradient {x}=g.csv"
        self.succeed(line, model=CSV_MLP / "model")
        self.check("y.csv", table((CSV_MLP / "output.csv").read_text()), 1e-5)
        self.check("g.csv", table((CSV_MLP / "gradient.csv").read_text()), 1e-5)

    def test_file_names_with_an_equals_sign(self):
        self.save("t=0.csv", self.x)
        self.succeed("grad --input t=0.csv --output y=t=1.csv --gradient ./t=2.csv")
        self.check("t=1.csv", self.x**3)
        self.check("t=2.csv", 3 * self.x**2)

    def test_files_that_would_spoil_each_other(self):
        (self.folder / "link.csv").symlink_to("x.csv")
        self.refuse("grad --input x.csv --output - --gradient -", 2, "standard output")
        self.refuse("grad --input x.csv --output -", 2, "standard output")
        self.refuse("grad --input - --weights -", 2, "standard input")
        self.refuse("grad --input x.csv --output y.csv --gradient ./y.csv", 2, "two results")
        self.refuse("run --input x.csv --output link.csv", 2, "would replace it")
        self.refuse("grad --input - --weights x.csv --gradient x.csv", 2, "would replace it")

    def test_unknown_formats(self):
        self.refuse("run --input x.csv --output y.json", 2, "y.json", ".npy")
        self.refuse("run --input x.npz", 2, "x.npz")


if __name__ == "__main__":
    unittest.main()
