"""Reads with TensorBoard what the program that WRITE_LOGS names writes. Without tensorboard, it reports a skip."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import unittest

try:
    import numpy as np
    from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
    from tensorboard.util.tensor_util import make_ndarray
except ImportError:
    sys.exit(77)

LOSSES = [(1, 1), (2, 2), (3, -3), (4, -4)]


class ReadLogs(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        result = subprocess.run([os.environ["WRITE_LOGS"], self.folder], capture_output=True, check=False)
        self.assertEqual(result.returncode, -signal.SIGKILL, result.stderr)
        self.assertIn(b'2 of the 4 values of "wild" are NaN or infinite', result.stderr)

    def test_scalars(self) -> None:
        logs = event_accumulator.EventAccumulator(self.folder).Reload()
        self.assertEqual([(event.step, event.value) for event in logs.Scalars("loss")], LOSSES)
        np.testing.assert_equal([event.value for event in logs.Scalars("test/wild")], [math.nan, math.inf])

    def test_histograms(self) -> None:
        logs = event_accumulator.EventAccumulator(self.folder).Reload()
        squares = logs.Histograms("squares")[0].histogram_value
        counts, edges = np.histogram(np.arange(100) ** 2, 30)
        np.testing.assert_equal(squares.bucket, counts)
        np.testing.assert_allclose(squares.bucket_limit, edges[1:], rtol=1e-14)
        self.assertEqual((squares.min, squares.max, squares.num, squares.sum), (0, 99**2, 100, 328350))

    def test_what_the_dashboards_are_given(self) -> None:
        logs = plugin_event_accumulator.EventAccumulator(self.folder).Reload()
        self.assertEqual([(event.step, make_ndarray(event.tensor_proto)) for event in logs.Tensors("loss")], LOSSES)
        for name, buckets in [("constant", [[7, 7, 6]]), ("wild", [[0, 1, 1], [1, 2, 1]]), ("empty", [])]:
            self.assertEqual(make_ndarray(logs.Tensors(name)[0].tensor_proto).tolist(), buckets)


if __name__ == "__main__":
    unittest.main()
