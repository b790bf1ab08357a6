"""What is due: escalations, expired snoozes, lost faces, and chores that the stream left undone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from painwatch.monitor import timers
from painwatch.monitor.chores import Task
from painwatch.monitor.minutes import MINUTE_MS
from painwatch.services.pager import Pager
from painwatch.store.chores import CHORE, is_notice
from painwatch.store.readings import ReadingTable
from painwatch.store.ward import WardTable

_REVIEW_TRIES = 5  # a second opinion is optional; every other chore is tried until it is done


@dataclass(frozen=True)
class Watchdog:
    ward: WardTable
    readings: ReadingTable
    pager: Pager

    def due(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each piece of work and its kind, most urgent first. One may fail without the others.

        Notices come last, since a topic that hangs would use up the round.
        """
        now_ms, chores = self.ward.now_ms(), []
        for pk in self.ward.due(now_ms):
            kind, _, name = pk.partition("#")
            if kind == CHORE:
                chores.append(pk)
            else:
                yield "StaysChecked", partial(self.check, name)
        for stay_id in self.readings.faces_lost(now_ms):
            yield "FacesLost", partial(self._take_over, stay_id, now_ms)
        for pk in sorted(chores, key=is_notice):
            yield "ChoresOverdue", partial(self.recall, pk)

    def check(self, stay_id: str) -> None:
        stay, now_ms = self.ward.stay(stay_id), self.ward.now_ms()
        if stay.discharged_ms is None:
            since_ms = now_ms - (timers.QUIET_MINUTES + 1) * MINUTE_MS
            pulse, minutes = self.readings.latest([stay_id], since_ms, now_ms)[stay_id]
            decide = partial(timers.tick, pulse=pulse, minutes=minutes, now_ms=now_ms)
            self.ward.change(stay, decide, reschedule=True)

    def recall(self, pk: str) -> None:
        chores, now_ms = self.pager.chores, self.ward.now_ms()
        if (chore := chores.pending(pk)) is None:
            return
        if chore.task is Task.NOTICE:  # sent from here, as the stream may be what is broken
            self.pager.send(chore)
        elif chore.task is Task.REVIEW and chore.tries >= _REVIEW_TRIES:
            chores.finish(chore)
        else:
            chores.put_off(chore, now_ms)

    def _take_over(self, stay_id: str, now_ms: int) -> None:
        self.check(stay_id)
        self.readings.hand_over(stay_id, now_ms)
