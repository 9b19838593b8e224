"""Whole jobs, as a user starts them: their results, their failures and their restarts."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from launcher import launch

sys.path.append(str(Path(__file__).resolve().parents[1] / "samples"))
from fashion_subset import write_subset

# A job that hangs is ended by mpirun after this long, with a message that the tests look for.
HANG = 60


class Jobs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def succeed(self, ranks, program, *arguments):
        result = launch(ranks, os.environ[program], *arguments, cwd=self.folder)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def fail_with(self, mishap, *fragments, ranks=3):
        result = launch(ranks, os.environ["MISHAPS"], mishap, cwd=self.folder, timeout=HANG)
        self.assertNotEqual(result.returncode, 0)
        self.assertNotIn("time limit", result.stdout + result.stderr)
        for fragment in fragments:
            self.assertIn(fragment, result.stdout + result.stderr)

    def test_any_number_of_ranks_prints_the_same_loss(self):
        alone = float(self.succeed(0, "DATA_PARALLEL"))
        # The targets' variance is about a half.
        self.assertLess(alone, 0.1)
        for ranks in (1, 2, 3, 4):
            self.assertAlmostEqual(float(self.succeed(ranks, "DATA_PARALLEL")), alone, delta=1e-6)

    def test_an_exception_ends_the_job(self):
        self.fail_with("throw", "bad luck")
        self.fail_with("throw_in_loss", "rank 1 failed: bad luck")
        self.fail_with("uncaught", "bad luck")

    def test_a_rank_that_returns_or_exits_early_ends_the_job(self):
        self.fail_with("return", "rank 1 has ended")
        self.fail_with("exit", "rank 1 has ended")

    def test_a_failing_rank_does_not_wait_for_ranks_that_are_busy(self):
        self.fail_with("throw_unheard", "bad luck", "rank 1 is ending early")

    def test_a_killed_job_resumes_to_the_same_bits_and_on_other_ranks_to_the_same_loss(self):
        unbroken = self.succeed(3, "MISHAPS", "none").split()
        self.assertEqual(unbroken[0], "0")
        for ranks in (3, 2):
            (self.folder / "state.safetensors").unlink()
            self.fail_with("kill", "signal 9")
            first_step, loss = self.succeed(ranks, "MISHAPS", "none").split()
            self.assertEqual(first_step, "20")
            self.assertAlmostEqual(float(loss), float(unbroken[1]), delta=0 if ranks == 3 else 1e-12)

    def test_a_host_program_lends_a_communicator_and_goes_on(self):
        self.assertEqual(sorted(self.succeed(3, "MISHAPS", "adopt").splitlines()), ["1 3", "2 3", "2 3"])

    def host(self, *arguments, succeeds=True):
        """What the two ranks of host.cpp print."""
        result = launch(2, os.environ["HOST"], *arguments, cwd=self.folder, timeout=HANG)
        self.assertNotIn("time limit", result.stdout + result.stderr)
        self.assertEqual(result.returncode == 0, succeeds, result.stdout + result.stderr)
        return result.stdout

    def check_counts(self, printed, counts):
        self.assertEqual({fragment: printed.count(fragment) for fragment in counts}, counts, printed)

    def test_a_rank_goes_on_when_its_forked_child_ends(self):
        self.check_counts(self.host("fork"), {"child 0": 3, "forked child": 1, "counted 2": 2})

    def test_an_intercommunicator_is_refused(self):
        self.check_counts(self.host("intercommunicator"), {"MPI_Intercomm_merge": 2, "counted": 0})

    def test_too_low_a_thread_level_is_refused(self):
        many, other = "ops run on 2 threads", "only the thread that started it"
        self.check_counts(self.host("threads", "single"), {many: 4, other: 4, "counted": 0})
        self.check_counts(self.host("threads", "funneled"), {many: 0, other: 4, "counted 2": 4})
        self.check_counts(self.host("threads", "serialized"), {many: 0, other: 0, "counted 2": 8})

    def test_a_call_of_mpi_that_fails_throws_and_the_host_keeps_its_handler(self):
        self.check_counts(self.host("copy"), {"a call of MPI failed": 2})
        for call in ("roll_call", "send", "broadcast"):
            self.check_counts(self.host("all_fail", call), {"MPI_ERR_COUNT": 4, "barrier: the World has ended": 2})

    def test_a_call_of_mpi_that_fails_on_one_rank_leaves_none_waiting(self):
        self.check_counts(self.host("one_fails", "roll_call"), {"MPI_ERR_COUNT": 2, "rank 1 has ended on an error": 2})
        self.assertIn("MPI_ERR_COUNT", self.host("one_fails", "send", succeeds=False))

    @unittest.skipUnless("SAMPLE" in os.environ, "the samples are not built")
    def test_the_sample_learns_and_resumes_on_other_ranks(self):
        write_subset(self.folder, train=1001, test=500)
        self.assertEqual(self.succeed(2, "SAMPLE", "run", ".", 40), "")
        self.assertGreater(float(self.succeed(3, "SAMPLE", "run", ".").split()[-1]), 0.7)


if __name__ == "__main__":
    unittest.main()
