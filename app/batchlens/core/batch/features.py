"""What a feature's name may say about it, where a library mixes several kinds in one tensor."""

# The column that is forecast, among others that are only inputs.
TARGET = " (target)"
# A column that lies over the horizon, but that the model does not read there.
NOT_KNOWN_AHEAD = " (not known ahead)"


def numbered(count: int) -> list[str]:
    return [f"feature {index}" for index in range(count)]
