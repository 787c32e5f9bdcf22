"""Write a synthetic fraud model's scores as Parquet and CSV. It is weak on tablets in Brazil.

Run it as `python configs/make_predictions.py`. The seed is fixed, so the table is always the same.
"""

import math
import random
from datetime import date, timedelta
from pathlib import Path

import polars as pl

ROWS = 4000
COUNTRIES = {"US": 36, "BR": 22, "DE": 18, "IN": 14, "NO": 10}
DEVICES = {"phone": 50, "desktop": 30, "tablet": 20}


def transaction(rng: random.Random, number: int) -> dict[str, object]:
    country, device = (rng.choices([*mix], [*mix.values()])[0] for mix in (COUNTRIES, DEVICES))
    label = int(rng.random() < 0.25)
    signal = rng.gauss(2.7 if label else -2.9, 1.9)
    blind_spot = 3.2 if label and (country, device) == ("BR", "tablet") else 0
    score = probability(signal + rng.gauss(0, 0.5) - blind_spot)
    champion_score = probability(signal + rng.gauss(0, 1.9))
    return {
        "id": number + 1,
        "day": date(2026, 12, 7) + timedelta(days=number * 28 // ROWS),
        "country": country,
        "device": device,
        "age": round(rng.triangular(18, 80, 30)),
        "label": label,
        "prediction": int(score >= 0.5),
        "score": score,
        "champion": int(champion_score >= 0.5),
        "champion_score": champion_score,
    }


def probability(log_odds: float) -> float:
    return min(max(round(1 / (1 + math.exp(-log_odds)), 3), 0.001), 0.999)


def main() -> None:
    rng = random.Random(7)
    rows = [transaction(rng, number) for number in range(ROWS)]
    table, folder = pl.DataFrame(rows), Path(__file__).parent
    table.write_parquet(folder / "predictions.parquet")
    table.write_csv(folder / "predictions.csv")


if __name__ == "__main__":
    main()
