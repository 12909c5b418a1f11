from tf_introvnmt.search.mbr import consensus


def test_the_consensus_need_not_be_the_commonest_sample():
    alike = ["Der Hund sieht dich.", "Der Hund sieht dich heute.", "Heute sieht der Hund dich."]
    samples = ["Nein.", "Nein.", *alike, "Der Hund sieht Sie."]
    assert samples[consensus(samples)] in alike[:2]


def test_repeats_count():
    for winner in "Du siehst den Hund.", "Sie sehen den Hund.":
        samples = ["Du siehst den Hund.", "Sie sehen den Hund.", winner]
        assert samples[consensus(samples)] == winner


def test_blank_samples_have_a_consensus():
    assert consensus(["", ""]) == 0
