"""A file that is long enough to be read in threads."""

import numpy as np
import pandas as pd

from psycore.survey.reading import cells, read_responses


def test_each_column_of_a_long_file_keeps_its_own_answers(tmp_path):
    rng, rows = np.random.default_rng(1), cells._WORTH_THREADS + 10
    answers = pd.DataFrame(rng.integers(1, 6, (rows, 6)), columns=["A1", "A2", "A3", "B1", "B2", "B3"])
    answers = answers.mask(rng.random(answers.shape) < 0.02)
    labels = dict(enumerate(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"], 1))
    written = answers.assign(**{name: answers[name].map(labels) for name in ("B1", "B2", "B3")})
    written.to_csv(tmp_path / "long.csv", index=False, float_format="%.0f")
    pd.testing.assert_frame_equal(read_responses(tmp_path / "long.csv").answers, answers)
