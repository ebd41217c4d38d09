"""Print 300 questions with gold answers, from easy to hard, to try calibration on."""

import json
import random

chance = random.Random(0)
for number in range(300):
    a, b = chance.randint(2, chance.choice([12, 30, 99, 999])), chance.randint(2, chance.choice([12, 99]))
    print(json.dumps({"id": number, "question": f"What is {a} * {b}? Give only the number.", "answers": [str(a * b)]}))
