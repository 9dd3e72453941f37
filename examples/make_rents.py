"""Print rents.csv: 400 invented flats. Rent depends on area, distance and district, and on nothing else."""

import math
import random

DISTRICTS = {"centre": 150, "harbour": 60, "north": -40, "south": -90}

draw = random.Random(0)
print("area,distance,district,floor,built,rent")
for _ in range(400):
    area, distance = draw.randint(20, 140), round(draw.uniform(0, 12), 1)
    district = draw.choice(list(DISTRICTS))
    floor, built = draw.randint(0, 12), draw.randint(1900, 2025)
    rent = 110 * math.sqrt(area) + 500 * math.exp(-distance / 2.5) + DISTRICTS[district] + draw.gauss(0, 40)
    print(area, distance, district, floor, built, round(rent), sep=",")
