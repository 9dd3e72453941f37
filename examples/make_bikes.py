"""Print a table of 3,000 invented hours at a bicycle stand whose fare was varied at random.

Hires depend on the day, the hour, the temperature, the sky and the fare, and on nothing else. Fare times
hires is greatest at a fare of 3.5.
"""

import datetime
import math
import random

SKIES = {"clear": 0.15, "cloudy": 0.0, "fog": -0.25, "rain": -0.8}


def poisson(mean):
    count, waited = 0, draw.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + draw.expovariate(1)
    return count


def bump(x, centre, width):
    return math.exp(-(((x - centre) / width) ** 2))


draw = random.Random(0)
print("slot,day,hour,temperature,sky,fare,humidity,pressure,pollen,hires")
for slot in sorted(draw.sample(range(730 * 24), 3000)):
    days, hour = divmod(slot, 24)
    temperature = round(14 - 9 * math.cos(2 * math.pi * days / 365) + draw.gauss(0, 5), 1)
    sky, fare = draw.choices(list(SKIES), [5, 4, 1, 2])[0], draw.randint(10, 60) / 10
    log_mean = (
        1.2
        + 0.5 / (1 + math.exp((400 - days) / 40))
        + (1.7 * bump(hour, 8, 1.6) + 1.0 * bump(hour, 13, 3) + 1.8 * bump(hour, 18, 2.2))
        + 1.1 * bump(temperature, 22, 11)
        + SKIES[sky]
        - fare**2 / 24.5
    )
    day = datetime.date(2024, 1, 1) + datetime.timedelta(days)
    logged = "" if draw.random() < 0.03 else temperature
    others = draw.randint(30, 100), round(draw.gauss(1013, 8)), draw.randint(0, 200)
    print(f"S{slot:05d}", day, hour, logged, sky, fare, *others, poisson(math.exp(log_mean)), sep=",")
