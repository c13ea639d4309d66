"""Every number that decides a warning, a verdict, auto's choice or an interval's width.

The study that set each is in brackets. Shares of the value are of ``Problem.value_scale``.
"""

# The kind of log.
FEW_ROWS = 500  # A smaller one supports neither kernels nor a dynamics model. (continuous)
MOST_MODEL_COLUMNS = 500  # A dynamics model of more costs too much. (speed)
MOST_CHECKED_CELLS = 2_000_000  # Rows × columns. Ratios on more cost more than the model they check. (trust)
MAX_UNEXPLAINED_VARIANCE = 0.1  # Up to it, steps or rewards count as predictable. (stochastic, trust)

# The verdict, in shares of the value.
LEAST_SCALE = 0.1  # A value near 0 counts as this share of the rewards' spread over an episode. (trust)
WIDE = 0.225  # A half-width that is imprecise. (trust)
MATERIAL = 0.15  # A difference or an error that is worth a warning. (trust)
DISSENT = 0.05  # The least by which two estimates, or a model's members, can disagree. (trust)
NEGLIGIBLE = 0.02  # What changes no decision; also of a weight, a range or a count. (continuous)
BEYOND_NOISE = 1.5  # Half-widths from which a difference is no chance: three standard errors. (stochastic)
CLEAR_LEAD = 0.5  # Half-widths by which a candidate must beat the favourite: one standard error. (improve)
FEWEST_EFFECTIVE = 20  # Fewer episodes or rows support no mean. (coverage)

# Cover, in shares of the target's occupancy.
UNSEEN_SHARE = 0.03  # On discrete actions that the log lacks. (trust overlap)
OFF_LOG_SHARE = 0.1  # Far from logged pairs, beyond their range, or on continuous actions they lack. (trust)
DISTANT_FOR_MODELS = 0.4  # Far from logged pairs, where deterministic members agree. (trust near)
UNCOVERED_FOR_MODELS = 0.25  # On continuous actions that the log lacks, for an exact model. (trust learned)
STRAYED_SHARE = 0.06  # Of rough rollouts far from the log, from which smoothing leaks. (trust learned)
FEWEST_DUE = 10  # Fewer rows can all be missing by chance, and more are some cover. (trust overlap)
JITTER = 0.2  # Standard deviations within which an action counts as logged. (trust overlap)

# What a log's states leave out.
BY_CHANCE = 0.01  # The unit of its tests' false alarms on a clean log. (stochastic complications)
HISTORY_LEVELS = (0.25, 1.75, 0.75)  # In that unit: other columns, the last action, earlier ones. (the same)
SLIGHT = 0.2  # The level beside a certain finding, where a miss costs more. (stochastic complications)
MISFIT = 0.02  # The product of the shares that two regressions miss. (stochastic complications)

# Convergence.
UNSETTLED = 0.1  # A late change, in shares of the value or of the ratio's mass. (objectives_pendulum)
COLLAPSED = 0.3  # Ratios that vary less, where DualDICE's vary more, have collapsed. (regularized_lagrangian)

# Rare outcomes.
ENOUGH_EVENTS = 55  # From so many, the normal interval reaches the exact one. (trust rare)
BESIDE_RARE = 0.75  # With this share of the half-width, their margin follows the binomial limit. (trust rare)

# The dynamics model.
RANDOM_CHANGE = 0.3  # A column is random if this share of its change is unexplained, (trust)
SHARED_RESIDUAL = 5.0  # or if its residual is so many times the members' disagreement. (trust)
RANDOM_CHOICE = 0.5  # The unexplained share of an ending's or a category's variance that is luck. (trust)
EXACT_MODEL = 1e-3  # A step's held-out squared error, over its variance. (trust dope)
LEAST_ERROR = 0.003  # What the members get wrong alike, as a share of the stakes, (trust)
OUTSIDE_ERROR = 0.3  # and the same for the time beyond the logged range. (trust)
LOST = 0.3  # A rollout is lost at this share of the logged range beyond it. (trust dope)
MATCHED = 0.8  # Weights on the log correct the model if they make up this share of its occupancy. (trust)
