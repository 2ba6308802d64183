import asyncio
import hashlib

import pytest

import geosim
from geosim.streams.model import calls
from geosim.streams.model.entries import Campaign
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.service import dispatch
from tests.cluster import answer, command, refusal
from tests.naive import SECRET, frame, key, town

IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"
HASHED = "dpidmd5:" + hashlib.md5(IFA.encode()).hexdigest()
SEEDS = [f"d{number}" for number in range(0, 300, 7)]


@pytest.fixture(autouse=True)
def _filled(store):
    store.ingest(frame([*town(1), *((device, "flat", 240_000, 1) for device in (IFA, HASHED, "u-12345", "d0"))]))


def members(store, name="c"):
    return {one.device for one in store.audience(name, min_size=0).members}


def state(store):
    return [
        (one.campaign, one.plan, one.listed_seeds, one.excluded, members(store, one.campaign))
        for one in store.campaigns()
    ]


def test_the_excluded_are_never_members_under_any_form_and_still_serve_as_seeds(store):
    store.seed("c", SEEDS, include_seeds=True, top=0)
    everyone = members(store)
    receipt = store.seed("c", exclude=[IFA.upper(), "d0", "null"])
    assert everyone - members(store) == {key(IFA), key(HASHED), key("d0")}
    assert receipt.audience == store.show("c").audience == len(everyone) - 3
    assert (store.export(IFA).excluded_from, store.export(IFA).member_of) == (["c"], [])
    store.seed("c", ["d0"], replace=True, exclude=["stranger"])
    assert (key("u-12345") in members(store), key(IFA) in members(store)) == (True, False)
    with pytest.raises(geosim.GeosimError, match=r"Excluded id number 1.*digest"):
        store.seed("c", exclude=[hashlib.sha256(IFA.encode()).hexdigest()])
    assert store.seed("c", clear_excluded=True).excluded == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda store, **checks: store.seed("c", ["d1", "d2", "d7"], replace=True, exclude=["d3"], top=2, **checks),
        lambda store, **checks: store.seed("c", ["d1"], clear_excluded=True, **checks),
        lambda store, **checks: store.unseed("c", SEEDS[:5], **checks),
        lambda store, **checks: store.delete("c", **checks),
    ],
)
def test_a_change_can_be_tried_and_checked_and_undone(store, change):
    version = store.seed("c", SEEDS, places=["cafe0"], exclude=["u-12345"]).version
    before, old = state(store), members(store)
    tried = change(store, dry_run=True)
    assert (state(store), tried.version, tried.effect.before.audience) == (before, version, len(old))
    with pytest.raises(geosim.ConflictError):
        change(store, if_version=version + 1)
    done = change(store, if_version=version)
    after, new = state(store), members(store) if done.version else set()
    assert after != before
    assert (tried.effect.seeds_removed, tried.effect.members_staying) == (done.removed, len(old & new))
    assert (tried.effect.after.audience if done.version else 0) == len(new)
    with pytest.raises(geosim.ConflictError):
        store.seed("c", min_strength=1, if_version=version)
    store.undo("c")
    assert state(store) == before
    store.undo("c")
    assert state(store) == after


def test_an_undo_removes_a_new_campaign_and_brings_back_nobody_who_was_forgotten(store):
    store.seed("c", SEEDS, if_version=0)
    with pytest.raises(geosim.ConflictError, match="exists already"):
        store.seed("c", ["d1"], if_version=0)
    assert (store.undo("c").version, store.campaigns()) == (0, [])
    store.forget(SEEDS[:1])
    assert store.undo("c").listed_seeds == len(SEEDS) - 1
    with pytest.raises(geosim.GeosimError, match="no change to undo"):
        store.undo("other")


def test_edits_at_once_are_all_kept(store):
    store.seed("c", SEEDS)
    edits = {"top": 3, "strict": True, "min_strength": 0.5, "places": ["cafe0"], "ids": [f"e{n}" for n in range(200)]}

    async def at_once():
        await asyncio.gather(
            *(dispatch.answer(store._engine, calls.SeedCampaign("c", **{n: v})) for n, v in edits.items())
        )

    store.seed("c", [f"f{n}" for n in range(200)])  # Scoring so many gives way to the other calls.
    asyncio.run(at_once())
    [found] = store.campaigns()
    assert (found.plan.top, found.plan.strict, found.plan.min_strength, len(found.plan.places)) == (3, True, 0.5, 1)
    assert (found.listed_seeds, found.version) == (len(SEEDS) + 400, 7)


def test_a_wrong_list_is_refused_and_a_stray_entry_is_invalid(store, tmp_path):
    store.seed("c", SEEDS)
    for text, cause in ("email\na@example.com\nb@example.com\n", "email"), ("q83vEjRWeJCrze8SNFZ4kA==\n", "digests"):
        with pytest.raises(geosim.GeosimError, match=cause):
            store._ask(calls.UploadSeeds(calls.SeedCampaign("c"), text.encode()))
    receipt = store._ask(
        calls.UploadSeeds(calls.SeedCampaign("c"), f"idfa\n{IFA}\n{IFA}\n{IFA[:30]}\nnull\nd1\n".encode())
    )
    assert (receipt.read, receipt.duplicate, receipt.invalid_lines, receipt.seeds) == (5, 1, [4, 5], len(SEEDS) + 2)
    assert "cut off" in receipt.notes[0]


def test_names_are_tidied_and_no_id_becomes_one(store, tmp_path):
    created = [store.seed(name, ["d1"]).created for name in ("Weekly", "Weekly ", "Q1/Q2 promo", "Q1/Q2\xa0promo")]
    assert created == [True, False, True, False]
    assert store.show(" Weekly").campaign == "Weekly"
    for name in "Spring_Sale_US_2027_Q1", "1234567", "2027-01-04 10:30:00", "line-item_123456789012345678", "d1":
        assert store.seed(name, ["d1"]).created
    for name in IFA, IFA.replace("-", "").upper(), f"for {IFA}", HASHED, "u-12345", "ann@example.com", "73.168.14.20":
        with pytest.raises(geosim.GeosimError, match="swapped") as refused:
            store.seed(name, ["shoes"])
        assert name not in str(refused.value) + (tmp_path / "store" / "audit.log").read_text()
    assert IFA not in refusal("export", "d1", IFA)


def test_a_campaign_that_was_stored_under_a_name_now_refused_still_works(store):
    run_without_loop(store._engine.write([Campaign(name, version=(1, 0)) for name in (IFA, "Weekly ")]))
    for name in IFA, "Weekly ":
        assert not store.seed(name, SEEDS).created
        store.delete(name)
    assert store.campaigns() == []


def test_a_new_metric_names_the_settings_that_carry_over(store):
    store.seed("c", SEEDS, min_strength=1.5, strict=True)
    [note] = store.seed("c", metric="jaccard").notes
    assert "minimum strength of 1.5, strict" in note


@pytest.mark.parametrize("include_seeds", [False, True])
def test_the_steps_give_the_size_at_every_minimum(store, include_seeds):
    store.seed("c", SEEDS, metric="freq_min_w", include_seeds=include_seeds)
    report = store.show("c")
    assert len(report.steps) == report.strengths > len(report.preview)
    for below, step in list(zip(report.steps, report.steps[1:], strict=False))[::9]:
        for minimum in step.min_strength, (below.min_strength + step.min_strength) / 2:
            assert store.seed("c", min_strength=minimum).audience == step.audience
    assert store.seed("c", min_strength=1e9).audience == report.members_at_any_strength == len(SEEDS) * include_seeds


def test_the_commands_exclude_try_and_undo(store, tmp_path):
    store.seed("c", SEEDS, top=0)
    store.close()
    (listed := tmp_path / "never.csv").write_text("device_id\nu-12345\n")
    at = "--data", tmp_path / "store"
    said = command("campaign", "seed", "c", "--exclude", listed, "--dry-run", *at).stdout
    assert "nothing was changed" in said
    [receipt] = answer("campaign", "seed", "c", "--exclude", listed, "--if-version", 1, *at)
    assert (receipt["excluded"], receipt["version"]) == (1, 2)
    command("campaign", "undo", "c", *at)
    with geosim.open(tmp_path / "store", secret=SECRET) as reopened:
        assert key("u-12345") in members(reopened)


def test_a_store_tells_of_a_rule_that_has_outgrown_the_link_limit(store):
    store.seed("c", places=["stadium"], top=0, metric="count")
    store.ingest(frame([(f"fan{number}", "stadium", 240_000, 1) for number in range(5000)]))
    [notice] = store.status().notices
    assert "c has outgrown the limit" in notice
    assert store.seed("c", top=5, dry_run=True).effect.before.audience is None
    store.seed("c", top=5)
    assert store.status().notices == []


def test_an_id_does_not_become_the_name_of_an_exchange(store):
    store.ingest(frame([("d1", "flat", 240_000, 1)], exchange=[IFA]))
    assert store.status().exchanges.keys() == {"", "other"}
