"""Scoring methods: pure functions from term statistics to scores, one module per family."""

from functools import partial

from stream_fs.scores import classic, frequency, information, learned, ordinal, unsupervised
from stream_fs.scores.method import Method

_define_termwise = partial(Method, termwise=True)
_define_ordinal = partial(_define_termwise, ordinal=True)
_define_idf = partial(_define_ordinal, ceiling=ordinal.compute_idf_bound, favours_common=True)
_define_rank_merge = partial(
    Method,
    score=ordinal.rr_rankmerge,
    per="class",
    offset=1.0,
    exponents={"var-idf": 7, "rr-ac-idf": 5},
    ordinal=True,
    favours_common=True,
)
_define_unsupervised = partial(_define_termwise, supervised=False, favours_common=True)
_define_pairwise = partial(Method, supervised=False, needs="sample")

METHODS = {
    method.name: method
    for method in (
        _define_idf("var-idf", ordinal.var_idf, exponents={"var-idf": 8}),
        _define_idf("rr-var-idf", ordinal.rr_var_idf, "class", exponents={"rr-var-idf": 7}),
        _define_ordinal("rr-igor", information.rr_igor, "cut", information.compute_igor_bound),
        _define_idf("rr-ac-idf", ordinal.rr_ac_idf, "class", exponents={"rr-ac-idf": 5}),
        _define_rank_merge("rr-rankmerge-u"),
        _define_rank_merge("rr-rankmerge-w", needs="errors"),
        _define_ordinal("var", ordinal.var),
        _define_ordinal("rr-var", ordinal.rr_var, "class"),
        _define_ordinal("prp", information.prp, ceiling=information.compute_ig_bound),
        _define_termwise("fsatd", frequency.fsatd),
        _define_termwise("rr-fsatd", frequency.rr_fsatd, "class"),
        _define_termwise("t-test", frequency.t_test),
        _define_termwise("t-test-max", frequency.t_test_max),
        _define_termwise("ig", information.ig, ceiling=information.compute_ig_bound),
        _define_termwise("mi", classic.mi),
        _define_termwise("gini", classic.gini, ceiling=classic.compute_gini_bound),
        _define_termwise("ece", classic.ece, ceiling=classic.compute_ece_bound),
        _define_termwise("chi2", classic.chi2, ceiling=classic.compute_chi2_bound),
        _define_unsupervised("df", unsupervised.df, ceiling=unsupervised.compute_df_bound),
        _define_unsupervised("variance", unsupervised.variance),
        _define_pairwise("laplacian", unsupervised.laplacian),
        _define_pairwise("dvs", unsupervised.dvs, favours_common=True),
        Method("learned", learned.learned, needs="pool"),
    )
}
