"""The arrays that the stages of a selection run hand to each other."""

import numpy as np

from clustersel.store.arrays import Variable


class Branch:
    """Work: the published test's sites along one branch. Their derived bases are a `Text`."""

    ANCESTOR = Variable("ancestor", ("base",), np.uint8, "+8 where no substitution can be called")
    TESTED = Variable("tested", ("site",), np.bool_, "whether the site gets draws")
    SUBSTITUTIONS = Variable("substitutions", ("site",), np.int64, "after any exclusions")
    KEYS = Variable("keys", ("site",), np.uint64, "where the site's random numbers start")
    RATES = Variable("rates", ("context", "change"), np.float64, "of the null's substitutions")
    TESTS = Variable("tests", ("site", "field"), np.float64, "what one task found")
    EFFECTS = Variable("effects", ("substitution",), np.float64, "of one task's substitutions")


class SelectionWork:
    PROBLEM = Variable("problem", ("site",), str, "why a peak has no sequence; else empty")
    FAMILY = Variable("family", ("site",), np.int64, "the number of the site's family")
    PART = Variable("part", ("site",), np.int64, "the number of the task that tests it")
    OTHER_END = Variable("other_end", ("base",), np.uint8, "of a pair; +8 beside a gap")
    WORTHS = Variable("worths", ("base", "letter"), np.float32, "from --effects; NaN if lacking")
    LENGTHS = Variable("lengths", ("node",), np.float64, "fitted, in substitutions for each base")
    MISPLACED = Variable("misplaced", ("node",), np.float64, "share of a branch's substitutions")
    CONTEXTS = Variable("contexts", ("context",), np.int64, "the focal ancestor's callable bases")
    TOP_SITES = Variable("top_sites", ("top",), np.int64, "those whose nulls the report shows")
    NULL_SUMS = Variable("null_sums", ("top", "edge"), np.float64, "the edges of a histogram")
    NULL_CHANCES = Variable("null_chances", ("top", "bin"), np.float64, "of that histogram")


class FamilyWork:
    """Work: the sites that share an anchor and a scorer."""

    SITE = Variable("example_site", ("example",), np.int64, "that it is, or resembles; or -1")
    SCORES = Variable("example_scores", ("example", "scorer"), np.float64, "by unseen models")
    ODDS = Variable("odds", ("position", "letter"), np.float64, "the matrix, given or learned")
    GROUP = Variable("group", ("member",), np.int64, "shared by sites that overlap or are copies")
    FITS = Variable("fits", ("site",), np.bool_, "whether the scorer fits a sample that holds it")
    RATES = Variable("rates", ("branch", "kind", "change"), np.float64, "of the null")
    PAIRING = Variable("pairing", ("branch",), np.float64, "the excess of adjacent substitutions")


class PartWork:
    """Work: the sites of one task of the default test."""

    SITES = Variable("sites", ("site",), np.int64, "their numbers in the run")
    NODES = Variable("nodes", ("node", "base"), np.uint8, "+8 where the base is only filled in")
    COUNTS = Variable("counts", ("branch", "kind", "change"), np.int64, "of positions")
    ADJACENT = Variable("adjacent", ("branch", "count"), np.float64, "pairs seen, and due")
    TESTS = Variable("tests", ("branch", "site", "field"), np.float64, "what the task found")
    CHANGES = Variable("changes", ("field", "substitution"), np.int32, "where each is, and what")
    EFFECTS = Variable("effects", ("substitution",), np.float64, "of each on its own")
