import pytest

from oddsmith import CRF, DataError
from oddsmith.sequences.tagging.chunks import chunk_scores, chunks


@pytest.mark.parametrize(
    "labels",
    [
        "B-NP I-NP B-NP O B-VP B-PP",
        "I-NP I-NP B-NP O I-VP I-PP",
        "I-NP E-NP E-NP O E-VP E-PP",
        "B-NP E-NP S-NP O S-VP S-PP",
        "B-NP L-NP U-NP O U-VP U-PP",
    ],
)
def test_every_scheme_marks_the_same_chunks(labels):
    assert list(chunks(labels.split())) == [("NP", 0, 2), ("NP", 2, 3), ("VP", 4, 5), ("PP", 5, 6)]


def test_a_chunk_needs_its_kind_and_both_ends():
    truth = [["B-NP", "I-NP", "B-VP", "B-NP"], ["I-NP"]]
    found = [["B-NP", "B-NP", "B-VP", "B-PP"], ["B-NP"]]
    assert chunk_scores(truth, found) == {"precision": 2 / 5, "recall": 2 / 4, "f1": 4 / 9}


def test_labels_without_chunks_are_refused():
    X, y = [[["a"], ["b"]]], [["IN", "SYM"]]
    with pytest.raises(DataError, match="mark no chunks"):
        CRF().fit(X, y).chunk_scores(X, y)
