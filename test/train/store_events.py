"""Has TensorBoard's own writer make stored/events, which tensorboard.cpp compares ours with. Needs tensorboard."""

import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


def histogram(values: list[float], buckets: int) -> HistogramProto:
    counts, edges = np.histogram(values, buckets)
    return HistogramProto(
        min=min(values),
        max=max(values),
        num=len(values),
        sum=sum(values),
        sum_squares=sum(value**2 for value in values),
        bucket_limit=edges[1:],
        bucket=counts,
    )


def main() -> None:
    values = [
        (0, Summary.Value(tag="loss", simple_value=0.1)),
        (2**40, Summary.Value(tag="test/précision", simple_value=0)),
        (-1, Summary.Value(tag="loss", simple_value=-math.inf)),
        (9, Summary.Value(tag="weights", histo=histogram([-1, 0, 0.25, 0.5, 1, 3], 4))),
    ]
    events = [Event(step=8, session_log=SessionLog(status=SessionLog.START)) for _ in range(2)]
    events += [Event(step=step, summary=Summary(value=[value])) for step, value in values]
    with tempfile.TemporaryDirectory() as folder:
        writer = EventFileWriter(folder)
        for event in events:
            event.wall_time = 1
            writer.add_event(event)
        writer.close()
        shutil.copyfile(next(Path(folder).iterdir()), Path(__file__).parent / "stored" / "events")


if __name__ == "__main__":
    main()
