"""Which further pages cause a crowded entity to be written again."""

import pytest

from trotline.engine.entities.merge import Change, values_of
from trotline.engine.entities.writing import Writer
from trotline.engine.model.entities import Claim
from trotline.engine.storage.data import Data
from trotline.engine.storage.outputs import digests_of

ANN = {"id": 1, "name": "Ann"}


def written(data, **values_by_job):
    writer = Writer(data, "forum", Change(0, 1))
    for job, values in values_by_job.items():
        claims = {"user": {"1": Claim("thread", 1, job, f"/{job}", values)}}
        writer.replace({}, digests_of(claims), claims)
    return writer.write({})["written"]


@pytest.mark.parametrize(
    ("job", "values", "writes", "shown"),
    [
        ("w", ANN, 0, ANN),  # it ranks among the first four, and decides nothing
        ("z", ANN, 1, ANN),  # it gives the entity's URL
        ("a", ANN | {"age": 30}, 1, ANN | {"age": 30}),
        ("w", ANN | {"name": "Anne"}, 1, ANN),  # a later sweep may rank it first
        ("e", {"id": 1}, 1, ANN),  # the row holds what this page said before
    ],
)
def test_a_crowded_entity_is_written_only_for_a_claim_that_matters(store, job, values, writes, shown):
    data = Data(store)
    written(data, **dict.fromkeys("bcdex", ANN))
    assert written(data, **{job: values}) == writes
    assert values_of(data.entities("forum", "user").get("1")) == shown


def test_an_entity_that_is_not_crowded_keeps_every_claim(store):
    data = Data(store)
    assert [written(data, **{job: ANN}) for job in "xedcba"] == [1, 1, 1, 1, 1, 0]
