# A training script, tuned by searching the weights in its loss.
#
# Change the commands and column names to your own, then:
#   governor plan policy.yaml    # checks it all, and says what your data can detect
#   governor run policy.yaml
name: my-model

# The first champion: what you train today.
start:
  objective: {positive_weight: 1.0, label_smoothing: 0.0}
  structure: {hidden_units: 64}

# Your script, unchanged. No shell runs it. It saves whatever `predict` needs in the folder {model}.
train:
  command: >-
    python train.py --seed {seed} --out {model}
    --positive-weight {objective.positive_weight}
    --label-smoothing {objective.label_smoothing}
    --hidden-units {structure.hidden_units}
  data: [train.csv]       # checked for rows that it shares with the holdout
  # saves: [model.pkl]    # in place of {model}, for a script that saves to a fixed path
  # timeout: 2h
  # parallel: 2
  # resources: {gpu: 1}

# Reads {items}, one JSON object a line, and writes {predictions} in any form that `score` can read.
# For a function, write `call: predict:predict`. That is faster, as its imports are paid once.
predict:
  command: python predict.py {model} {items} {predictions}

checkers:
  task:
    independence: holdout
    data: holdout.csv     # rows that nothing has been trained or tuned on
    id: id
    # group: customer     # needed when rows come in related bunches
    hide: [label]         # only `score` sees these columns
    score:
      # Writes one line for each item: {"id": ..., "score": ...}
      command: python score.py {items} {predictions} {scores}
      # format: csv       # if it writes that instead
    goal: maximize        # or minimize

loops:
  objective:
    proposals: 30
    space:
      positive_weight: {low: 0.5, high: 10, log: true}
      label_smoothing: {low: 0, high: 0.2}
  # structure:            # each proposal here is a whole objective search
  #   proposals: 2
  #   space:
  #     hidden_units: {choices: [64, 128, 256]}

# budget: {runs: 100, time: 12h}

governor:
  judge: task
  alpha: 0.05             # the most chance of any false acceptance, over the holdout's whole life
  min_gain: 0             # or a share of the champion's score, such as 1%
  claim: recipe           # a change must win when trained again on fresh seeds
  # guardrails:
  #   - {by: region, max_drop: 2%}
