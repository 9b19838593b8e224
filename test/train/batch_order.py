"""Prints the orders that batches.cpp expects, from the definition in docs/training.md."""

WORD = 0xFFFFFFFF


def philox(key: int, counter: int) -> list[int]:
    """Philox 4x32-10 of a 64-bit key and a 128-bit counter."""
    words = [counter >> shift & WORD for shift in (0, 32, 64, 96)]
    for turn in range(10):
        low_key, high_key = (key + turn * 0x9E3779B9) & WORD, ((key >> 32) + turn * 0xBB67AE85) & WORD
        first, second = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ low_key, second & WORD, first >> 32 ^ words[3] ^ high_key, first & WORD]
    return words


def order(rows: int, seed: int, epoch: int) -> list[int]:
    shuffled = list(range(rows))
    for last in reversed(range(1, rows)):
        low, high, _, _ = philox(seed, (2**64 - 1 - epoch) << 64 | last)
        other = (high << 32 | low) % (last + 1)
        shuffled[last], shuffled[other] = shuffled[other], shuffled[last]
    return shuffled


if __name__ == "__main__":
    # The known answer that Philox's authors give.
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    for case in [(10, 0, 0), (10, 0, 1), (10, 2**63 + 5, 0)]:
        print(case, order(*case))
