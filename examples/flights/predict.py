"""Flag each flight that the model thinks more likely late than not."""

import argparse
import json
from pathlib import Path

from features import FEATURES


def flag(model, flight):
    features, coefficients = FEATURES[model["features"]](flight), model["coefficients"]
    return sum([coefficients.get(name, 0) * value for name, value in features.items()]) > 0


def predict(model, items):
    trained = json.loads((model / "model.json").read_text())
    flights = json.loads("[" + ",".join(items.read_text().splitlines()) + "]")  # faster than line by line
    return {flight["flight"]: flag(trained, flight) for flight in flights}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="folder written by train.py")
    parser.add_argument("items", type=Path, help="flights, as JSON Lines")
    parser.add_argument("predictions", type=Path, help="JSON Lines to write: flight, prediction")
    args = parser.parse_args()
    with args.predictions.open("w") as file:
        for flight, flagged in predict(args.model, args.items).items():
            print(json.dumps({"flight": flight, "prediction": flagged}), file=file)


if __name__ == "__main__":
    main()
