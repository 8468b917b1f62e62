import pytest

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import Change, read_plan, write_change
from simgen.publish.hub import repository, upload
from tests.publish.published import ADDRESS, REPO, metadata, set_attributes
from tests.publish.stand_in_hub import RefusalError, Repo

pytestmark = pytest.mark.usefixtures("no_plots")
KEY = ("dataset", REPO)


@pytest.fixture(autouse=True)
def no_quality_notes(monkeypatch):
    """They cost a fifth of a small publication, and test_card.py checks them."""
    monkeypatch.setattr("simgen.publish.kinds.clips.quality_problems", lambda _: [])


def shards(names):
    return sorted(name.rpartition("/")[2] for name in names if name.endswith(".h5"))


def test_it_is_private_with_shards_first_and_the_card_last(data, cli, hub, capsys):
    for stray in (".work/log.txt", "shards/train/town/.town_1.h5.0123.tmp", "preview/index.html", "notes.txt"):
        (data / stray).parent.mkdir(exist_ok=True)
        (data / stray).write_text("stays here")
    said = []
    hub.before_write = lambda route: said or said.append(capsys.readouterr().out)
    assert f"Published {ADDRESS}@v1.0.0" in cli("publish", data, "--repo", REPO)

    repo = hub.repos[KEY]
    size_kb = sum(map(len, repo.files.values())) / 1000
    assert f"Uploading {size_kb:.0f} kB in {len(repo.files)} files to {ADDRESS} (private)" in said[0]
    assert repo.private and repo.tags == {"v1.0.0": repo.head} and hub.writes[-1] == "tag"
    assert len(shards(repo.changes[0])) == 3 and "README.md" in repo.changes[-1] and not shards(repo.changes[-1])
    assert all(content == (data / name).read_bytes() != b"stays here" for name, content in repo.files.items())
    assert "about.yaml" not in repo.files and not any(b"127.0.0.1" in content for content in repo.files.values())

    hub.writes.clear()
    assert "@v1.0.0" in cli("publish", data, "--repo", REPO) and not hub.writes
    (data / "about.yaml").write_text("title: Better")
    assert "has the tag v1.0.0 already" in cli("publish", data, "--repo", REPO, "--tag", "v1.0.0", status=2)
    assert "@v1.0.0-2" in cli("publish", data, "--repo", REPO)
    assert b"Better" not in repo.commits[repo.tags["v1.0.0"]]["README.md"] and b"Better" in repo.files["README.md"]


def test_a_public_repository_needs_public(data, cli, hub):
    repo = hub.repos[KEY] = Repo(private=False)
    assert f"{REPO} is public, so nothing was sent" in cli("publish", data, "--repo", REPO, status=2)
    assert not hub.writes and not repo.private


def test_one_that_appears_meanwhile_is_checked_too(data, cli, hub):
    hub.before_write = lambda route: hub.repos.setdefault(KEY, Repo(private=False))
    assert "is public" in cli("publish", data, "--repo", REPO, status=2)
    assert hub.writes == ["create"]


def test_a_broken_upload_resumes_and_has_its_card_only_when_whole(data, cli, hub, monkeypatch):
    def fail_the_second_commit(route):
        if route == "commit" and "commit" in hub.writes:
            raise RefusalError(403, "")

    monkeypatch.setattr(upload, "_FILES_PER_COMMIT", 2)
    hub.before_write = fail_the_second_commit
    assert "running again resumes" in cli("publish", data, "--repo", REPO, "--public", status=1)
    repo = hub.repos[KEY]
    assert shards(repo.files) == ["port_0.h5"] and "README.md" not in repo.files and not repo.tags

    hub.before_write = lambda route: None
    cli("publish", data, "--repo", REPO, "--public")
    assert not repo.private and set(repo.changes[-1]) == {"README.md", "SHA256SUMS"}
    assert shards(name for names in repo.changes for name in names) == ["farm_0.h5", "port_0.h5", "town_0.h5"]
    assert hub.writes.count("store") == len(hub.storage)


def test_a_public_upload_uses_no_private_storage(data, cli, hub, monkeypatch):
    hub.private_limit_bytes = 1000
    monkeypatch.setattr(upload, "_FREE_PRIVATE_BYTES", 1000)
    assert "private data needs a paid plan" in cli("publish", data, "--repo", REPO, "--dry-run")
    assert "storage limit reached" in cli("publish", data, "--repo", REPO, status=1) and hub.repos[KEY].private
    for name in REPO, "lab/new":
        assert "paid plan" not in cli("publish", data, "--repo", name, "--public")
        assert not hub.repos["dataset", name].private and len(shards(hub.repos["dataset", name].files)) == 3


def test_an_unfinished_upload_that_was_replaced_is_not_shown_either(data, cli, hub):
    repo = hub.repos[KEY] = Repo(private=True)
    repo.commit({"shards/test/secret/secret_0.h5": b"from an upload that was interrupted"})
    cli("publish", data, "--repo", REPO, "--replace")
    assert "secret_0.h5" not in shards(repo.files)
    assert "secret_0.h5 at its tag replaced," in cli("publish", data, "--repo", REPO, "--public", status=2)
    assert repo.private


def test_opening_a_private_repository_shows_nothing_that_was_not_asked_for(data, cli, hub):
    def refusal(*options):
        hub.writes.clear()
        line = cli("publish", data, "--repo", REPO, "--public", *options, status=2)
        assert repo.private and not hub.writes
        return line

    cli("publish", data, "--repo", REPO, "--maps", "town,port")
    repo = hub.repos[KEY]
    assert "port" in refusal("--maps", "town")
    cli("publish", data, "--repo", REPO, "--maps", "town", "--replace")
    assert "at its tag v1.0.0," in refusal("--maps", "town")
    repo.commit({"reviews.pdf": b"theirs"})
    assert "reviews.pdf" in refusal()
    repo.commit({"reviews.pdf": None, "shards/train/town/town_0.h5": b"other"})
    assert "another version of shards/train/town/town_0.h5" in refusal("--replace")


def test_a_private_repository_with_just_these_data_is_opened(data, cli, hub):
    cli("publish", data, "--repo", REPO, "--splits", "test")
    hub.repos[KEY].commit({".gitattributes": b"*.h5 filter=lfs"})
    cli("publish", data, "--repo", REPO, "--public")
    assert not hub.repos[KEY].private and len(shards(hub.repos[KEY].files)) == 3


@pytest.mark.parametrize(
    ("headers", "first_wait_s"),
    [({"Retry-After": "3600"}, 3600), ({"RateLimit": '"api";r=0;t=1800'}, 1800), ({"RateLimit": '"api";r=9;t=55'}, 1)],
)
def test_the_hourly_limit_on_commits_is_waited_out(data, cli, hub, monkeypatch, headers, first_wait_s):
    waits_s = []

    def sleep(wait_s):
        waits_s.append(wait_s)
        hub.now_s += wait_s

    monkeypatch.setattr(repository, "sleep", sleep)
    hub.commits_an_hour, hub.limit_headers = 1, headers
    assert "rate limit is reached" in cli("publish", data, "--repo", REPO, "--splits", "test")
    assert waits_s[0] == first_wait_s and 3600 <= sum(waits_s) <= 3900
    assert len(hub.repos[KEY].changes) == 2 and hub.writes.count("store") == len(hub.storage)
    if "Retry-After" in headers:
        hub.commits_an_hour = 0
        assert "running again resumes" in cli("publish", data, "--repo", REPO, status=1)


def test_a_part_does_not_drop_the_others_from_the_folders_card(data, cli, hub):
    def covered():
        splits = [table["split"] for table in metadata(data)["configs"][0]["data_files"]]
        assert sorted(splits) == sorted(path.stem for path in data.glob("index/*"))
        return splits, shards((data / "SHA256SUMS").read_text().split())

    cli("publish", data, "--maps", "town")
    assert "--replace" in cli("publish", data, "--splits", "test")
    assert covered() == (both := (["train", "test"], ["port_0.h5", "town_0.h5"]))
    cli("publish", data, "--repo", REPO, "--splits", "test")
    assert covered() == both
    assert shards(hub.repos[KEY].files) == ["port_0.h5"] and "complete and sound" in cli("verify", ADDRESS)
    assert not any(b"town_0" in content for content in hub.repos[KEY].files.values())
    cli("publish", data, "--splits", "test", "--replace")
    assert covered() == (["test"], ["port_0.h5"])


def test_parts_add_up_and_the_card_covers_what_is_there(data, cli, hub):
    assert "Would upload" in cli("publish", data, "--repo", REPO, "--dry-run") and not hub.writes
    cli("publish", data, "--repo", REPO, "--splits", "test")
    repo = hub.repos[KEY]
    assert shards(repo.files) == ["port_0.h5"] and "plan/town.json" not in repo.files
    assert "complete and sound" in cli("verify", ADDRESS)
    cli("publish", data, "--repo", REPO, "--maps", "town")
    assert shards(repo.files) == ["port_0.h5", "town_0.h5"]
    assert sorted(name for name in repo.files if name.startswith("index/")) == ["index/test.jsonl", "index/train.jsonl"]
    assert b"index/train.jsonl" in repo.files["README.md"] and b"index/val.jsonl" not in repo.files["README.md"]
    cli("publish", data, "--repo", REPO, "--maps", "farm", "--replace")
    assert shards(repo.files) == ["farm_0.h5"] and "index/test.jsonl" not in repo.files


@pytest.mark.parametrize("name", ["README.md", "shards/test/port/port_0.h5", "shards/test/old/old_0.h5"])
def test_what_the_repository_holds_is_not_lost_silently(data, cli, hub, name):
    repo = hub.repos[KEY] = Repo(private=True)
    repo.commit({"README.md": b"---\nlicense: mit\n---\n", "paper.pdf": b"theirs"} | {name: b"theirs"})
    assert name in cli("publish", data, "--repo", REPO, "--splits", "test", status=2) and not hub.writes
    cli("publish", data, "--repo", REPO, "--splits", "test", "--replace")
    assert [name for name, content in repo.files.items() if content == b"theirs"] == ["paper.pdf"]


def test_a_file_that_changes_or_is_dropped_is_noticed(data, cli, hub):
    shard = layout.find_shards(data)[0]
    whole = shard.read_bytes()
    hub.before_write = lambda route: route == "create" and shard.write_bytes(whole[:-1] + b"!")
    assert "changed during the upload" in cli("publish", data, "--repo", REPO, status=1)
    assert not hub.repos[KEY].files

    shard.write_bytes(whole)
    hub.repos[KEY].commit({".gitignore": b"dataset.json"})
    assert "did not take dataset.json" in cli("publish", data, "--repo", REPO, status=1)
    assert not hub.repos[KEY].tags


def test_an_uploaded_shard_is_still_held_to_its_plan(data, cli, hub):
    cli("publish", data, "--repo", REPO)
    (first,) = read_plan(layout.plan_path(data, "port"))
    write_change(data, "port_0", Change(draw=1, clip=first | {"duration_us": 1}))
    assert "port_0.h5: differs from its plan" in cli("publish", data, "--repo", REPO, status=1)


def test_an_unknown_licence_needs_the_publishers_statement(data, cli, hub):
    set_attributes(layout.find_shards(data)[0], sources='[{"name": "a.bag", "licence": null}]')
    assert "before uploading: the licence of recordings is unknown" in cli("publish", data)
    assert "not uploaded" in cli("publish", data, "--repo", REPO, status=2) and not hub.writes
    (data / "about.yaml").write_text("sources: {recordings: {license: CC-BY-NC-4.0, credit: The lab}}")
    cli("publish", data, "--repo", REPO)
    assert metadata(data)["license"] == "cc-by-nc-4.0"
    assert b"| recordings | CC-BY-NC-4.0 | The lab |" in hub.repos[KEY].files["LICENSE.md"]


def test_a_missing_or_wrong_token_is_one_line(data, cli, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_another_dummy")
    assert "hf auth login" in cli("publish", data, "--repo", REPO, status=2)
    monkeypatch.delenv("HF_TOKEN")
    assert "needs a token" in cli("publish", data, "--repo", REPO, status=2)
    assert not hub.repos
