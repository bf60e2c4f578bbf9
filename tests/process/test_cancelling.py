import asyncio

import pytest

from tui_loop.process.child import uninterrupted


async def test_uninterrupted_work_ends_before_the_cancellation_arrives():
    has_begun, may_end, ended = asyncio.Event(), asyncio.Event(), []

    async def work():
        has_begun.set()
        await may_end.wait()
        ended.append(True)

    caller = asyncio.ensure_future(uninterrupted(work()))
    await has_begun.wait()
    caller.cancel()
    await asyncio.sleep(0)
    assert not caller.done()
    may_end.set()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert ended
