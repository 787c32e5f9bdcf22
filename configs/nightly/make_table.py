"""Write scores.parquet: sixty days of a synthetic fraud model, which breaks in Norway at the end.

Run it as `python configs/nightly/make_table.py`. The seed is fixed, so the table never changes.
"""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

FIRST_DAY, DAYS, ROWS_A_DAY = date(2026, 11, 1), 60, 6000
BROKEN_FROM = 50  # 21 December
SKILL = {"US": 2.9, "BR": 2.4, "DE": 3.0, "IN": 2.5, "FR": 2.8, "NO": 3.1}


def main() -> None:
    random, size = np.random.default_rng(11), DAYS * ROWS_A_DAY
    day, country = np.repeat(np.arange(DAYS), ROWS_A_DAY), random.integers(len(SKILL), size=size)
    names, is_fraud = np.array([*SKILL])[country], random.random(size) < 0.15
    # Healthy days differ a little, beyond sampling noise.
    skill = np.array([*SKILL.values()])[country] + random.normal(0, 0.05, DAYS)[day]
    skill = np.where((names == "NO") & (day >= BROKEN_FROM), 0.8, skill)
    log_odds = 2 * (random.normal(skill * is_fraud, 1) - 1.7)
    table = pl.DataFrame(
        {
            "day": pl.Series(np.datetime64(FIRST_DAY) + day),
            "country": names,
            "score": (1 / (1 + np.exp(-log_odds))).round(3),
            "is_fraud": is_fraud,
        }
    )
    table.write_parquet(Path(__file__).with_name("scores.parquet"))


if __name__ == "__main__":
    main()
