"""Print 300 questions with gold answers, from easy to hard, to try calibration on."""

import json
import random

chance = random.Random(0)
pairs = {}
while len(pairs) < 300:
    a, b = chance.randint(2, chance.choice([12, 30, 99, 999])), chance.randint(2, chance.choice([12, 99]))
    pairs[a, b] = {"question": f"What is {a} * {b}? Give only the number.", "answers": [str(a * b)]}
for row in pairs.values():
    print(json.dumps(row))
