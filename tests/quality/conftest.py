import pytest

import tf_introvnmt


@pytest.fixture(scope="session")
def judged_with_terms(judged):
    """The judged model with a glossary, of which one term is to stay as it is."""
    from tf_introvnmt.protection.terms import term_table

    terms = term_table({"dog": "Hund", "horse": "Ross", "Acme": "Acme"})
    return tf_introvnmt.Translator(judged._graph, judged.manifest, terms)
