import threading

import pytest

from trotline.engine.util.threads import run_parallel


@pytest.mark.parametrize("as_needed", [False, True])
def test_work_that_waits_overlaps_up_to_the_width_and_no_further(as_needed):
    together, threads = threading.Barrier(6), set()

    def meet(_):
        threads.add(threading.get_ident())
        together.wait(30)

    run_parallel(meet, range(24), 6, as_needed=as_needed)
    assert len(threads) == 6


def test_an_error_is_raised_once_the_others_have_ended():
    begun, ended = threading.Event(), []

    def act(item):
        if item == 0:
            begun.wait(30)
            raise KeyError
        begun.set()
        threading.Event().wait(0.05)
        ended.append(item)

    with pytest.raises(KeyError):
        run_parallel(act, [0, 1], 2, as_needed=True)
    assert ended == [1]
