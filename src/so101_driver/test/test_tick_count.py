"""Missed ticks, as the driver node reports them."""

from so101_driver.tick_count import TickCount


def run(count, ticks, unanswered=(), enabled=True):
    for tick in ticks:
        count.tick(tick / 100, enabled)
        count.answer(on_time=enabled and tick not in unanswered)


def test_skipped_readings_and_late_goals_are_both_missed():
    count = TickCount(100)
    run(count, [*range(50), *range(53, 101)], unanswered={0, 1, 70})  # those before the first goal are not due
    assert (count.due, count.missed) == (98, 4)


def test_nothing_is_due_while_the_arm_is_stopped():
    count = TickCount(100)
    run(count, range(11))
    run(count, range(11, 50), enabled=False)
    run(count, range(80, 91))
    assert (count.due, count.missed, count.is_silent) == (20, 0, False)
    count.tick(1.5, True)
    assert count.is_silent
