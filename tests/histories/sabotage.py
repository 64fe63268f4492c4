"""Mistakes that the engine could have, for showing that the histories notice them."""

from unittest.mock import patch

from tests.histories.history import try_seed
from trotline.engine.entities import sweep
from trotline.engine.fetch import cache
from trotline.engine.operations import control
from trotline.engine.runs import closing, shields


def suspect_runs_published():
    judge = closing._judge
    return patch.object(closing, "_judge", lambda *arguments: judge(*arguments) | closing._to("publish"))


def held_answers_trusted():
    return patch.object(
        cache, "_may_recall", lambda batch, task: not (batch.context.run.spec.full or task.entry.times_throttled)
    )


def crowded_entities_not_rebuilt():
    return patch.object(sweep.Sweep, "has_rebuilds", False)


def only_first_links_shield():
    return patch.object(shields.Shields, "extend", lambda *_: False)


def links_not_followed_by_a_reparse():
    return patch.object(control, "_can_retrace", lambda run: False)


def is_caught(mistake, seeds):
    with mistake():
        return any(try_seed(seed)[0] for seed in seeds)
