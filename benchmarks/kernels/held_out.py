"""Kernels that were written after the optimiser was tuned, to show how it does on new code."""

import math

import numpy as np

from benchmarks.case import Case, Problem, blocks, uniform

WORD = 24
PREFIXES = WORD + 1


class Wave(Case):
    name, small, large = "wave_3d", 26, 350

    def kernel(self, cuda):
        @cuda.jit
        def wave_3d(previous, current, speed, following):
            x, y, z = cuda.grid(3)
            depth, height, width = current.shape
            if 0 < x < width - 1 and 0 < y < height - 1 and 0 < z < depth - 1:
                around = current[z, y, x - 1] + current[z, y, x + 1]
                around += current[z, y - 1, x] + current[z, y + 1, x]
                around += current[z - 1, y, x] + current[z + 1, y, x]
                here = current[z, y, x]
                following[z, y, x] = (
                    2 * here - previous[z, y, x] + speed[z, y, x] * (around - 6 * here)
                )

        return wave_3d

    def problem(self, n, rng):
        arguments = (*(uniform(rng, n, n, n) for _ in range(3)), np.zeros((n, n, n), np.float32))
        return Problem(blocks((n, n, n), (32, 4, 2)), (32, 4, 2), arguments, (n, n, n))

    def expected(self, previous, current, speed, following):
        around = sum(np.roll(current, step, axis) for step in (1, -1) for axis in range(3))
        inside = (2.0 * current - previous + speed * (around - 6.0 * current))[1:-1, 1:-1, 1:-1]
        return np.pad(inside, 1)


class Life(Case):
    name, small, large = "game_of_life", 140, 9000

    def kernel(self, cuda):
        @cuda.jit
        def game_of_life(board, following):
            column, row = cuda.grid(2)
            rows, columns = board.shape
            if row >= rows or column >= columns:
                return
            alive = 0
            for down in range(-1, 2):
                for right in range(-1, 2):
                    if down != 0 or right != 0:
                        alive += board[(row + down) % rows, (column + right) % columns]
            following[row, column] = alive == 3 or (alive == 2 and board[row, column] == 1)

        return game_of_life

    def problem(self, n, rng):
        arguments = (rng.integers(0, 2, (n, n), dtype=np.uint8), np.zeros((n, n), np.uint8))
        return Problem(blocks((n, n), (16, 16)), (16, 16), arguments, (n, n))

    def expected(self, board, following):
        steps = (-1, 0, 1)
        alive = sum(np.roll(board, (down, right), (0, 1)) for down in steps for right in steps)
        return (alive == 3) | ((alive == 4) & (board == 1))


class ColumnVariance(Case):
    name, small, large = "column_variance", 300, 150_000

    def kernel(self, cuda):
        @cuda.jit
        def column_variance(table, variances):
            column = cuda.grid(1)
            if column < table.shape[1]:
                total = squares = 0.0
                for row in range(table.shape[0]):
                    total += table[row, column]
                    squares += table[row, column] ** 2
                mean = total / table.shape[0]
                variances[column] = squares / table.shape[0] - mean * mean

        return column_variance

    def problem(self, n, rng):
        arguments = (uniform(rng, 365, n), np.zeros(n, np.float32))
        return Problem(blocks([n], [256]), (256,), arguments, (365, n))

    def expected(self, table, variances):
        return table.var(axis=0, dtype=np.float64)


class BreadthFirstLevel(Case):
    name, small, large = "bfs_level", 3_000, 4_000_001

    def kernel(self, cuda):
        @cuda.jit
        def bfs_level(starts, neighbours, levels, level, reached):
            node = cuda.grid(1)
            if node < levels.size and levels[node] == level:
                for edge in range(starts[node], starts[node + 1]):
                    if levels[neighbours[edge]] < 0:
                        reached[neighbours[edge]] = level + 1

        return bfs_level

    def problem(self, n, rng):
        starts = np.concatenate([[0], np.cumsum(rng.integers(1, 12, n))]).astype(np.int32)
        neighbours = rng.integers(0, n, starts[-1], dtype=np.int32)
        levels = rng.integers(-4, 4, n, dtype=np.int32).clip(-1)
        arguments = (starts, neighbours, levels, 3, np.zeros(n, np.int32))
        return Problem(blocks([n], [256]), (256,), arguments, (n,))

    def expected(self, starts, neighbours, levels, level, reached):
        seen = neighbours[np.repeat(levels == level, np.diff(starts))]
        return (level + 1) * (np.isin(np.arange(levels.size), seen) & (levels < 0))


class EditDistance(Case):
    name, small, large = "edit_distance", 1_500, 1_000_000

    def kernel(self, cuda):
        @cuda.jit
        def edit_distance(words, query, distances):
            w = cuda.grid(1)
            if w >= words.shape[0]:
                return
            costs = cuda.local.array(PREFIXES, np.int32)
            for j in range(words.shape[1] + 1):
                costs[j] = j
            for i in range(query.size):
                diagonal = costs[0]
                costs[0] = i + 1
                for j in range(words.shape[1]):
                    replaced = diagonal + (0 if words[w, j] == query[i] else 1)
                    diagonal = costs[j + 1]
                    costs[j + 1] = min(replaced, diagonal + 1, costs[j] + 1)
            distances[w] = costs[words.shape[1]]

        return edit_distance

    def problem(self, n, rng):
        words, query = (rng.integers(0, 4, shape, dtype=np.uint8) for shape in ((n, WORD), 21))
        arguments = (words, query, np.zeros(n, np.int32))
        return Problem(blocks([n], [128]), (128,), arguments, (n, WORD, query.size))

    def expected(self, words, query, distances):
        costs = np.tile(np.arange(PREFIXES), (len(words), 1))
        for i, letter in enumerate(query):
            best = np.minimum(costs[:, :-1] + (words != letter), costs[:, 1:] + 1)
            best = np.column_stack([np.full(len(words), i + 1), best]) - np.arange(PREFIXES)
            costs = np.minimum.accumulate(best, axis=1) + np.arange(PREFIXES)
        return costs[:, -1]


class BlackScholes(Case):
    name, small, large = "black_scholes", 5_000, 12_000_000

    def kernel(self, cuda):
        @cuda.jit(device=True)
        def normal(x):
            return 0.5 * math.erfc(-x / math.sqrt(2.0))

        @cuda.jit
        def black_scholes(spot, strike, years, rate, volatility, call):
            i = cuda.grid(1)
            if i < call.size:
                spread = volatility * math.sqrt(years[i])
                drift = (rate + 0.5 * volatility**2) * years[i]
                d = (math.log(spot[i] / strike[i]) + drift) / spread
                discounted = strike[i] * math.exp(-rate * years[i])
                call[i] = spot[i] * normal(d) - discounted * normal(d - spread)

        return black_scholes

    def problem(self, n, rng):
        market = (rng.uniform(5, 30, n), rng.uniform(1, 100, n), rng.uniform(0.25, 10, n))
        return Problem(blocks([n], [256]), (256,), (*market, 0.02, 0.3, np.zeros(n)), (n,))

    def expected(self, spot, strike, years, rate, volatility, call):
        normal = np.vectorize(lambda x: 0.5 * math.erfc(-x / math.sqrt(2)))
        spread = volatility * np.sqrt(years)
        d = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
        return spot * normal(d) - strike * np.exp(-rate * years) * normal(d - spread)


class ChargeDeposit(Case):
    name, small, large, atomics_bound, tolerance = "charge_deposit", 8_000, 9_000_000, True, 1e-3

    def kernel(self, cuda):
        @cuda.jit
        def charge_deposit(positions, charges, cell, density):
            p = cuda.grid(1)
            if p < positions.size:
                place = positions[p] / cell
                left = int(place)
                share = place - left
                cuda.atomic.add(density, left % density.size, charges[p] * (1 - share))
                cuda.atomic.add(density, (left + 1) % density.size, charges[p] * share)

        return charge_deposit

    def problem(self, n, rng):
        arguments = (rng.random(n), rng.random(n), 1 / 1000, np.zeros(1000))
        return Problem(blocks([n], [256]), (256,), arguments, (n, 1000))

    def expected(self, positions, charges, cell, density):
        share, left = np.modf(positions / cell)
        parts = ((left, 1 - share), (left + 1, share))
        cells = density.size
        return sum(np.bincount(at.astype(int) % cells, charges * part, cells) for at, part in parts)


class Resize(Case):
    name, small, large = "bilinear_resize", 110, 4500

    def kernel(self, cuda):
        @cuda.jit
        def bilinear_resize(image, resized):
            x, y = cuda.grid(2)
            if y >= resized.shape[0] or x >= resized.shape[1]:
                return
            down = y * (image.shape[0] - 1) / resized.shape[0]
            across = x * (image.shape[1] - 1) / resized.shape[1]
            top, left = int(down), int(across)
            v, u = down - top, across - left
            for c in range(image.shape[2]):
                upper = (1 - u) * image[top, left, c] + u * image[top, left + 1, c]
                lower = (1 - u) * image[top + 1, left, c] + u * image[top + 1, left + 1, c]
                resized[y, x, c] = (1 - v) * upper + v * lower

        return bilinear_resize

    def problem(self, n, rng):
        side = 2 * n // 3
        arguments = (uniform(rng, side, side, 3), np.zeros((n, n, 3), np.float32))
        return Problem(blocks((n, n), (16, 16)), (16, 16), arguments, (side, side, 3, n, n))

    def expected(self, image, resized):
        share, first = np.modf(np.arange(len(resized)) * (len(image) - 1) / len(resized))
        first, share = first.astype(int), share[:, None]
        rows = (1 - share[:, None]) * image[first] + share[:, None] * image[first + 1]
        return (1 - share) * rows[:, first] + share * rows[:, first + 1]
