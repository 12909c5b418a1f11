from tf_introvnmt.data.readers.pairs import read_pairs


def test_only_confirmed_targets_of_memoq_are_pairs(tmp_path, capsys):
    units = "".join(
        f'<trans-unit id="{status}" mq:status="{status}">'
        f"<source>Open</source><target>{status}</target></trans-unit>"
        for status in ("NotStarted", "PreTranslated", "ManuallyConfirmed", "PartiallyEdited")
    )
    path = tmp_path / "a.mqxliff"
    path.write_text(
        '<xliff version="1.2" xmlns:mq="MQXliff"><file source-language="en" target-language="de">'
        f"<body>{units}</body></file></xliff>"
    )
    assert list(read_pairs(path)) == [("Open", "ManuallyConfirmed")]
    assert "unfinished translations: 3" in capsys.readouterr().err
