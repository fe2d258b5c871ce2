"""The price of a call option by Monte Carlo: random numbers, a reduction and a frozen dataclass."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from cujit import cuda
from cujit.cuda.random import create_xoroshiro128p_states, xoroshiro128p_normal_float64

BLOCKS, THREADS, PATHS_PER_THREAD = 128, 128, 100


@dataclass(frozen=True)
class Call:
    spot: float
    strike: float
    rate: float
    volatility: float
    years: float

    def discounted_payoff(self, shock):
        drift = (self.rate - self.volatility**2 / 2) * self.years
        price = self.spot * math.exp(drift + self.volatility * math.sqrt(self.years) * shock)
        return math.exp(-self.rate * self.years) * max(price - self.strike, 0.0)


@cuda.jit
def simulate(option, states, means):
    i = cuda.grid(1)
    total = 0.0
    for _ in range(PATHS_PER_THREAD):
        total += option.discounted_payoff(xoroshiro128p_normal_float64(states, i))
    means[i] = total / PATHS_PER_THREAD


def black_scholes(option):
    spread = option.volatility * math.sqrt(option.years)
    discounted = option.strike * math.exp(-option.rate * option.years)
    upper = math.log(option.spot / discounted) / spread + spread / 2
    return option.spot * NormalDist().cdf(upper) - discounted * NormalDist().cdf(upper - spread)


option = Call(spot=100.0, strike=105.0, rate=0.03, volatility=0.2, years=1.0)
means = cuda.device_array(BLOCKS * THREADS)
simulate[BLOCKS, THREADS](option, create_xoroshiro128p_states(means.size, seed=1), means)
price = cuda.reduce(lambda a, b: a + b)(means) / means.size

print(f"Monte Carlo gives {price:.3f}, and the formula {black_scholes(option):.3f}.")
assert abs(price - black_scholes(option)) < 0.05
