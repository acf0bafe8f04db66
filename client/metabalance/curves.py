"""Writes learning curves for TensorBoard. Doing so needs the [train] extra, and loads torch."""

import time
from pathlib import Path

from metabalance.v1.train_pb2 import LearningUpdate


class CurveWriter:
    """Each figure is a scalar, plotted against battles."""

    def __init__(self, folder: Path) -> None:
        from tensorboardX.event_file_writer import EventsWriter

        folder.mkdir(parents=True, exist_ok=True)
        # SummaryWriter queues events for a thread, and a kill would lose them.
        self._events = EventsWriter(str(folder.resolve() / "events"))

    def write(self, *updates: LearningUpdate) -> None:
        from tensorboardX.proto.event_pb2 import Event

        for update in updates:
            event = Event(wall_time=time.time(), step=update.battles)
            for name, value in {"decisions": update.decisions, **update.figures}.items():
                event.summary.value.add(tag=name, simple_value=value)
            self._events.write_event(event)
        self._events.flush()

    def close(self) -> None:
        self._events.close()
