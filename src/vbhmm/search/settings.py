"""Every setting of the search, with its reason.

`benchmarks/ablation.py` shows what each proposal earns. The values are reasons of design, and few
of them have been swept. Free energies are in nats, and *work* is trellis nodes times states².
"""

from vbhmm.optimize.halving import Schedule

# What counts as a gain.
WORTHWHILE_GAIN = 0.5  # less than this is the same optimum, better converged
NOTICEABLE = 0.01  # a later search or descent that gains less has changed nothing
NOISE_MARGIN = 10  # of a model's misfit; a handful of patterns can be off by several times the mean

# Successive halving. The usual schedule only ranks optima, and its winner is finished later. Its
# rounds are long enough to rank the starts, and many enough to halve them to one and go on.
HALVING = Schedule(rounds=12, steps=4, tolerance=0.01, divisor=2, horizon=5, margin=-0.01)
# This picks a few of many starts, where each step is dear.
SHORTLIST = Schedule(rounds=2, steps=2, tolerance=0.01, divisor=3, fewest=4)
ONE_STEP = SHORTLIST._replace(rounds=1, steps=1)
ONE_STATE = 200, 1e-3  # the steps and the tolerance of its descent, where it needs one

# Which search runs, and how often.
THOROUGH_UP_TO = 12  # states; going size by size finds more, but takes time like their 4th power
MAX_STATES_ONE_BY_ONE = 64
SMALL_AFTER_ALL = 16  # that search's bound, when it challenges a model that had a far larger one
MOST_REPEATED_WORK = 1e6  # a search then takes some seconds
SEARCHES_FOR_EFFORT = 3  # at most
HOPELESS = 100.0  # a search that ends so far above another form of the model is not repeated

# Splits. A contrast is a spread of log-odds. A slight one only breaks the twins' symmetry, so that
# the kinds of split explore different things.
SLIGHT = 0.3
# Each kind of split, and the contrast of its twins' emissions. At 5 they share few outcomes.
SPLITS = {"emission": 1.0, "time": SLIGHT, "context": 0.1, "outcomes": 5.0, "succession": SLIGHT}
NEIGHBOUR_CONTRAST, WITHIN_CONTRAST = 2.0, 1.0  # of twins that differ in their context
# Twins in time switch after length^0.4 to length steps, and after no fewer than ten.
SPELL_POWERS, MOST_SWITCHING = (0.4, 1.0), 0.1
# Twins in succession keep this share out of order, and neither is left never or at once, because
# EM cannot revive a count of zero.
OUT_OF_ORDER, ONWARD_RANGE = 0.02, (1e-6, 0.8)

# Size by size. Every kind of split is tried for every state up to six states, and beyond that
# every state is split at least once.
FEWEST_SPLITS, MOST_SPLITS = 6, 30
TOKEN_SPLITS = 2  # for a state, or in all, where more states are unlikely to fit better
RANDOM_STARTS = 3  # a few, for optima that no split of the smaller fit leads to
STICKINESS = (0.0, 0.5, 0.95)  # of random starts, whose states then last about 1, 2 or 20 steps
REDUCTIONS = 3  # merges start near their optima, so one EM step can pick these few
SIZES_WITHOUT_GAIN = 2  # a cycle of states may pay only when it is whole
LONGEST_CYCLE, CYCLES_OF_A_PERIOD = 7, 2  # up to the days of a week
FEWEST_TURNS = 4  # of a cycle in a sequence; in shorter ones, splits find it
SLIPS = 0.01  # of a new cycle's steps; it keeps its phase long enough for the data to set it
LINES, SPLITS_OF_A_LINE = 3, 2  # pairs of states, of which one mostly follows the other
RARE, RARE_STATES = 0.1, 4  # so many symbols below this share may be a rare state's
# So many odd values are tried as states. One recurs so often, or lies so many scales out.
ODD_VALUES, FEWEST_TIES, WILD = 3, 3, 10.0

# Trades. With fewer states, growth and merges have tried nearly all that a trade would, or a look
# at one state more.
FEWEST_TO_TRADE = 5
TRADES = 48  # in a round
IDLE_TRADES = 3, 6  # rounds in a row without a gain, before the first gain and after it

# One-way models.
RELOCATIONS, IDLE_RELOCATIONS = 24, 5  # at once; and tries in a row without a gain, unless brief
SKIPPING = 0.5  # of a move to the next state, for each later one where the topology allows it

# Named states.
ASSIGNMENTS = 4  # swaps are greedy, so they get a few orders to start from
MOST_RESEEDS = 24  # every pair of states up to five, and a random choice beyond

# Small priors.
FAINT = 2.0  # counts; an entry with fewer may be dying, and one with a tenth of that is dead
MOST_REVIVALS = 5  # in a row; each gains far less than the one before
AFTER_REVIVAL = 40, 1e-3  # the steps and the tolerance of a descent
DELETIONS = 8  # of the smallest entries, one at a time; larger ones cost too much likelihood
# On other data, so many of the rarest moves are deleted. A gain shows late, so none is halved.
DELETED_MOVES = 64
AMONG_DELETIONS = Schedule(rounds=6, steps=4, tolerance=0.01, horizon=5, margin=-0.01)
WEAK_GAIN = 1000.0  # of a state; the parts that it can play differ by up to some hundreds
MOST_RESTARTS = 12  # every pair of a state and a symbol, in small models

# Twins. A new start needs about 10 steps of descent on the lowest rung, 20 on a wide one, 35 on a
# narrow one and 50 above that, where it has hardly ever won.
LOWEST_RUNG, WIDE_RUNG, NARROW_RUNG = 1e5, 1e8, 2e9  # in counted steps
RUNG = 100.0  # an optimum follows a step of this factor in about 15 steps of descent
# About one start in three finds the best optimum of its own arrangement.
STARTS_PER_ARRANGEMENT, FEWEST_TWIN_STARTS, MOST_TWIN_STARTS = 6, 8, 32
AFFORDABLE_TWINS = 2e7  # `newton_work` of all the starts; larger problems get fewer of them
CARRIED, WINDOW = 6, 2.5  # so many optima go up a rung, if within so many nats of the best
SAME_OPTIMUM = 0.02
# Twins start level, so none drops out for its rank. The margin allows for an extrapolation.
AMONG_TWINS = Schedule(rounds=14, steps=3, tolerance=0.003, patience=2, horizon=6, margin=0.2)

# Twins that divide the symbols.
# So many of each kind descend. With many counts, the best blend often comes from a low rank.
FEWEST_DIVISIONS, MOST_DIVISIONS = 4, 16
MOST_PARTS = 7  # of a state's symbols are tried; four symbols have no more
FAINT_VISITS = 3  # times √N; a state with about so few costs only O(1) in likelihood
SETTLING = 200, 0.01  # the steps and the tolerance of the descent of the fit that they divide
AMONG_DIVISIONS = Schedule(rounds=1, steps=30, tolerance=0.02, patience=2)  # on each rung

# Parts of large data.
FEWEST_NODES = 20_000  # with fewer, a step's time is largely Python's overhead
MOST_REPEATS = 10  # of a distinct sequence, on average; a table of patterns needs all its rows
ROOT_FACTOR = 50  # times √(steps) are drawn: a quarter of 40,000, and a sixtieth of ten million
STRETCHES = 12  # of a long sequence; few, so that they are long enough to show lasting states
FEWEST_WHOLE = 30  # sequences in a sample, if they may not be cut
NODES_FOR_A_PART = 500_000  # a whole search of a part then takes a seventh of the time, or less
STRETCHES_FOR_SEARCH = 500  # many, so that every state is in some
CLEAR_GAIN = 20.0  # of the last state, on that part; noise gains far less
PART_GROWTH, LARGEST_PART = 4, 0.25  # a faint state needs more, up to this share of the data

# Large models.
PARTING_STEPS, SETTLING_STEPS = 12, 3  # of extrapolated EM: to let twins part, and after an edit
WORK_FOR_SUBSAMPLES, SUBSAMPLES = 5e7, 24  # with less, a round takes about a second anyway
STEPS_FOR_IDLING = 6  # on all the data, for each round without a gain: subsamples hide faint states
PACES = [0.8] * 56 + [1 / n for n in range(2, 18)]  # bold, and then a mean that removes the noise
USUAL_SPLITS = ("emission", "context")  # every other round; the rest try all kinds
LEAST_SPLIT_SHARE, FEWEST_AT_ONCE = 0.3, 8  # of the states, once most splits have stopped paying
PAIRS_FOR_A_STATE = 2  # else one nearly empty state would be in all the likeliest merges
HOPEFUL_LOSS = 15.0  # a merge that loses less at first often gains once the rest has adapted
# Rounds in a row without a gain. The fewest try each state about twice, and cheap rounds get more.
FEWEST_IDLE, MOST_IDLE, IDLE_WORK = 6, 24, 2e7
AMPLE_WORK, LAST_IDLE = 2e10, 2  # after some five minutes' worth of work, so many end the search
ROUND_STEPS = 15  # about what a round takes without those for idling
LINEAR_STATES = 25  # a pass's work on single states costs as much as this many more pairs each

# Many correlated channels.
LEADING_COMPONENTS = 16  # of a state; their products are few enough to list for each of its steps
STRETCHES_OF_A_PARTING = 7, 31  # steps, over which those are averaged
PARTINGS = 3  # descend, unless one gains as it stands
AMONG_PARTINGS = Schedule(rounds=15, steps=1, tolerance=0.5, divisor=2, horizon=8, margin=-0.5)

# Clusters.
MOST_CHOSEN_CLUSTERS = 8  # a search takes time like their square
ROUGH = 40, 0.02  # the steps and the tolerance of a descent whose end is only compared
CLUSTER_TWINS, AMONG_CLUSTERS = 12, Schedule(rounds=1, steps=3, tolerance=0.02)
PURSUED = 2  # of a cluster's twins, of its cuts, and of all divisions
OF_THE_PARENT = (0.5, 0.1)  # in a twin that otherwise has the counts of a few sequences
SEED_SEQUENCES = (1, 1, 3, 10)
FAINT_MEMBERSHIP = 0.01  # a refit leaves out sequences with less
LEAST_TRAFFIC = 1e-3  # between any two states, so that a cluster's graph is connected

# Edits of clusters. A round makes so many, of these kinds, and keeps the ends of a few.
EDITS, ENDS_OF_EDITS = 48, 6
KINDS_OF_EDIT = ("split", "split", "step", "step", "import", "order", "twin", "seed")
SOFT_STEPS = 3  # of EM, after which the worse half drops out
AMONG_EDITS = Schedule(rounds=5, steps=1, tolerance=0.05, divisor=2, fewest=4)
LEAST_SHARE = 0.02  # of the sequences, for an edited cluster; an empty one could win none
BLUR = 0.1  # of a state made from single steps is taken from all the data, to give it a width
SAME_PARTING = 0.05  # of the sequences may be in other clusters
NEARLY_AS_GOOD = 0.1  # of what clusters gain over a single HMM may be lost
STARTS_FOR_A_BASIN = 3  # that is nearly as good; one start alone often shows no rival
# Rounds in a row without a gain. The best mixture gets the fewest, and cheap rounds get more.
IDLE_EDITS, EDITING_WORK = (3, 50), 2e7

# Groups and richer chains, which come after a search without them.
LATE_MERGES, LATE_SPLITS = 4, 12  # at once
SMALLER_WITH_RICHER_CHAIN = 4  # so many sizes below that search's best get a descent too
PART_WITH_RICHER_CHAIN = 5000  # steps, on which merges and splits of large data are tried
OPEN_QUESTION = 30.0  # a row that gains more, with the paths held, differs without a trial

# The choice of structure. A guess holds the paths, so a gain may be these many times larger.
HOPE = 5.0
HOPE_WHERE_SOFT, SOFT_GAIN = 15.0, 100.0  # if the last two states together gained less than that
FIRM_GAIN = 0.03  # for each step; a state that stands in for a structure seldom gains as much
DETOUR = 40.0  # a structure that nearly saves a state, and loses by less, is searched further
SHARE_OF_THE_COST = 0.6  # a guess with less may be chance, and is taken at its face value
VALUES_OF_A_STRUCTURE = 3  # in a round: the most hopeful, and those of the smallest fits
AMONG_STRUCTURES = Schedule(rounds=20, steps=2, tolerance=0.02, divisor=2, horizon=5, margin=-0.02)
NEAR_THE_BEST = 30.0  # a size that cannot come so near is only a start for further structures
# So many of the most alike states are merged, and of those with the most moves between them; and so
# many of those merges descend.
NEAREST_MERGES = 3, 2
SPLITS_OF_STRUCTURES, FEWEST_SPLITS_OF_STRUCTURES = ("outcomes", "time", "emission"), 4
MOST_STATES_WITH_SIGNS = 12  # larger fits are not searched for them
STEPS_TO_STOP_EARLY = 20_000  # with fewer, a plain search of all sizes takes some seconds
STATES_TO_STOP_EARLY = 6  # the smaller sizes cost little
MOST_STEPS_WITH_SIGNS = 200_000  # a choice takes some thousand passes, none of which is batched
# The weights in a pass, for a structure that nobody asked for: for each value, and within these.
WORK_OF_A_STEP, WORK_OF_A_PASS = 150, (1.5e5, 1e7)
WORK_OF_A_TILT = 4  # such a weight is worked out so many times
WORK_FOR_TRADES = 2e7  # steps times sub-states²; a round of trades takes some hundred passes
