import quadriga


def test_a_table_parser_trains_on_records_and_then_further(tmp_path):
    (tmp_path / "league.csv").write_text("Team,Points\nOwls,7\nHares,9\nOtters,5\n")
    answers = {"Which team is last?": ["Otters"], "How many points have the Owls?": 7}
    rows = [{"question": text, "answer": answer} for text, answer in answers.items()]
    table = {"table_file": tmp_path / "league.csv", "search_cache_dir": "none"}
    flags = table | {"train_dataset": rows, "eval_dataset": rows, "max_steps": 15}
    first = quadriga.train(task="table-qa", output_dir=tmp_path / "first", **flags)
    assert first["eval_accuracy"] == 1
    further = quadriga.train(
        model_name_or_path=tmp_path / "first", output_dir=tmp_path / "further", **flags
    )
    assert further["eval_loss"] < first["eval_loss"]
    found = quadriga.predict(model_name_or_path=tmp_path / "further", test_dataset=rows, **table)
    assert [row["answer"] for row in found["predictions"]] == [["Otters"], ["7"]]
