"""`--record` after an unset variable."""

import polars as pl

GATE = "columns: {label: y, prediction: p}\nchecks: [{metric: accuracy, min: 0.7}]"


def test_a_folder_of_data_is_not_taken_for_the_folder_of_runs(cli, tmp_path):
    (tmp_path / "gate.yaml").write_text(GATE)
    for month, said in (("jan", [0, 1, 0, 1]), ("feb", [1, 0, 1, 1])):
        (tmp_path / month).mkdir()
        pl.DataFrame({"y": [1, 0, 1, 0], "p": said}).write_parquet(tmp_path / month / "0.parquet")
    done = cli("check", "gate.yaml", "--record", "jan", "feb")
    assert (done.returncode, "holds a table" in done.stderr) == (2, True)
    assert [path.name for path in (tmp_path / "jan").iterdir()] == ["0.parquet"]
