import asyncio
import math

from hybrid_icfa.models import rate_limits
from hybrid_icfa.models.rate_limits import Gate, Throttle


def test_a_large_share_is_not_overtaken_and_a_cancelled_wait_holds_nobody_up():
    gate, admitted = Gate(4), []

    async def enter(share):
        async with gate.admitting(share):
            admitted.append(share)

    async def queue():
        async with gate.admitting(2):
            tasks = [asyncio.create_task(enter(share)) for share in (3, 9, 1)]
            await asyncio.sleep(0)
            tasks[0].cancel()
            await asyncio.wait(tasks[:1])
            assert not admitted
        await asyncio.gather(*tasks[1:])

    asyncio.run(queue())
    assert admitted == [9, 1]


def test_a_throttle_drops_to_the_requests_taken_then_recovers_and_forgets(monkeypatch):
    throttle = Throttle()

    async def third_is_refused():
        async with throttle.admitting(), throttle.admitting(), throttle.admitting():
            throttle.slow_down()

    asyncio.run(third_is_refused())
    throttle.forget_if_rested()
    assert throttle.capacity == 2
    for _ in range(8):
        throttle.speed_up()
    assert throttle.capacity == 3
    monkeypatch.setattr(rate_limits, "_MEMORY_SECONDS", -1)
    throttle.forget_if_rested()
    assert throttle.capacity == math.inf


def test_a_stalled_request_does_not_hold_a_throttle_shut_and_tries_grow_rarer(monkeypatch):
    monkeypatch.setattr(rate_limits, "_STANDSTILL_SECONDS", 0.01)
    throttle, waits, timeout = Throttle(), [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: waits.append(seconds) or timeout(seconds))

    async def beside_a_stalled_request():
        async with timeout(20), throttle.admitting():
            for _ in range(3):
                async with throttle.admitting():
                    throttle.slow_down()
            for _ in range(2):
                async with throttle.admitting():
                    throttle.speed_up()
            async with throttle.admitting(), throttle.admitting():
                pass

    asyncio.run(beside_a_stalled_request())
    assert waits == [0.01, 0.02, 0.04, 0.01]
