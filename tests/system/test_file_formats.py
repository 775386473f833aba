"""Files on their way through the command, to the model and into the report."""

import json
from email.message import EmailMessage
from pathlib import Path

from tests.support.fleet import kgstream


def test_a_folders_mail_is_read_when_asked_for_and_printed_in_an_ascii_locale(tmp_path, model, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    settings = {"data_dir": tmp_path / "data", **model.settings}
    mail = EmailMessage()
    mail["Subject"], mail["Date"] = "news", "2 Mar 2021 10:00:00 +0100"
    mail.set_content("Zoë Oss founded Kelp Ltd.", cte="base64")
    mail.add_attachment(b"1234", maintype="application", subtype="zip", filename="plans.zip")
    Path("in").mkdir()
    Path("in/a.eml").write_bytes(bytes(mail))
    Path("in/b.log").write_text("\x1b[31mJon Berg\x1b[0m founded Fjord Ltd.")
    Path("in/credentials.json").write_text('{"owner": "Ann Lee"}')

    result = kgstream("extract", "in", "--include", "eml,log", settings=settings)
    assert "add --include json" in " ".join(result.stderr.split())
    kgstream("extract", "in/b.log", "--date", "June 2015", settings=settings)

    graph = json.loads(kgstream("export", settings=settings).stdout)
    assert {one["id"]: one["date"] for one in graph["documents"]} == {"in/a.eml": "2021-03-02", "in/b.log": "2015-06"}
    assert {"Zoë Oss", "Jon Berg"} <= {entity["name"] for entity in graph["entities"]}
    assert "plans.zip" in kgstream("report", "in/a.eml", settings=settings).stdout


def test_a_folder_elsewhere_is_kept_in_step_whichever_form_its_ids_have(tmp_path, model, monkeypatch):
    settings = {"data_dir": tmp_path / "data", **model.settings}
    for folder in ("notes", "work"):
        Path(folder).mkdir()
    monkeypatch.chdir("work")
    for name in ("gone", "kept"):
        Path(f"../notes/{name}.md").write_text("Mira Oss founded Kelp Ltd.")
    kgstream("sync", "../notes", settings=settings)
    Path("../notes/gone.md").rename("../notes/new.md")

    kgstream("sync", tmp_path / "notes", "--remove-vanished", settings=settings)

    statuses = {one["id"]: one["status"] for one in json.loads(kgstream("list", "--json", settings=settings).stdout)}
    assert statuses == {"../notes/gone.md": "removed", "../notes/kept.md": "done", f"{tmp_path}/notes/new.md": "done"}
