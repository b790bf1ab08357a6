"""The server's time on a device whose own clock may be wrong.

A device's uptime can be trusted, so one answer from S3 dates every moment of the boot that gets it.
"""

import json
import secrets
import time
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from painwatch.clock import now_ms

CLOCK_FORMAT = 1
DATE_STEP_MS = 1000  # an HTTP Date header is cut to the second
_MAX_BOOTS = 1000  # remembered, of a device that keeps rebooting offline


@dataclass
class Boot:
    id: str
    started_ms: int  # the server's time at an uptime of 0
    confirmed: bool = False  # by the server; until then `started_ms` is a guess
    ran_ms: int = 0  # its uptime when last saved


@dataclass
class ServerClock:
    boots: list[Boot] = field(default_factory=list)  # since the last answer, ending with this one
    answered_ms: int | None = None  # when the server last answered

    def __post_init__(self) -> None:
        last = self.boots[-1] if self.boots else Boot("", 0)
        if last.id != boot_id():
            this = Boot(boot_id(), last.started_ms + last.ran_ms)
            self.boots = [*self.boots[-_MAX_BOOTS:], this]

    @property
    def boot(self) -> Boot:
        return self.boots[-1]

    def now_ms(self) -> int:
        """A guess follows the device's clock forwards only, so an old clock gains no time."""
        boot, up_ms = self.boot, uptime_ms()
        if not boot.confirmed:
            boot.started_ms = max(boot.started_ms, now_ms() - up_ms)
        return boot.started_ms + up_ms

    def set(self, date_ms: int, asked_up_ms: int, answered_up_ms: int) -> None:
        """From the Date of an answer, which the server wrote between these two uptimes."""
        boot = self.boot
        earliest_ms, latest_ms = date_ms - answered_up_ms, date_ms + DATE_STEP_MS - asked_up_ms
        if boot.confirmed:
            boot.started_ms = min(max(boot.started_ms, earliest_ms), latest_ms)
        elif earliest_ms <= (own_ms := now_ms() - uptime_ms()) <= latest_ms:
            boot.started_ms = own_ms  # a good clock is finer than the header
        else:
            boot.started_ms = earliest_ms + DATE_STEP_MS // 2
        boot.confirmed, self.answered_ms = True, boot.started_ms + answered_up_ms

    def take_earlier_boots(self) -> list[tuple[Boot, int]]:
        """Each, oldest first, with how far its guess may be out: it cannot have started later
        than if every reboot since had taken no time. Call it once this boot is confirmed."""
        doubts, latest_ms = [], self.boot.started_ms
        for boot in reversed(self.boots[:-1]):
            latest_ms -= boot.ran_ms
            doubts.append((boot, abs(latest_ms - boot.started_ms)))
        self.boots = [self.boot]
        return doubts[::-1]

    def to_json(self) -> bytes:
        at_ms = self.now_ms()  # first, as it may move the guess
        self.boot.ran_ms = at_ms - self.boot.started_ms
        return json.dumps({"format": CLOCK_FORMAT, **asdict(self)}).encode()

    @classmethod
    def from_json(cls, data: bytes) -> "ServerClock":
        try:
            fields = json.loads(data)
            if fields["format"] != CLOCK_FORMAT:
                raise ValueError(f"it has format {fields['format']}; upgrade painwatch")
            boots = [
                Boot(str(b["id"]), int(b["started_ms"]), b["confirmed"] is True, int(b["ran_ms"]))
                for b in fields["boots"]
            ]
            return cls(boots, fields["answered_ms"] and int(fields["answered_ms"]))
        except (KeyError, TypeError) as error:
            raise ValueError("it is damaged") from error


def boot_id() -> str:
    return _this_boot()[0]


def uptime_ms() -> int:
    return _steady_ms() - _this_boot()[1]


@cache
def _this_boot() -> tuple[str, int]:
    """Its id, and the steady clock at its start. Off Linux, each process counts as a boot."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip(), 0
    except OSError:
        return secrets.token_hex(16), _steady_ms()


def _steady_ms() -> int:
    # Linux's boot clock runs on through a suspend, and setting the time does not move it.
    return time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) // 10**6
