"""The river estimator checks that cannot apply, and why.

The test suite runs each skipped check on rated reviews instead.
"""

# river feeds these checks its own data: dicts of numbers, labelled with booleans for a
# classifier and with a continuous target for a transformer. They do not apply to an estimator
# that reads text, or whose scale does not contain those labels.
NUMERIC_DATA_CHECKS = frozenset(
    {
        "check_bounded_memory_growth",
        "check_classifier_tracks_seen_labels",
        "check_clone_is_independent",
        "check_debug_one",
        "check_disappearing_features",
        "check_emerging_features",
        "check_learn_many_matches_learn_one",
        "check_learn_one",
        "check_no_state_aliasing_with_input",
        "check_pickling",
        "check_predict_many_matches_predict_one",
        "check_predict_one_before_any_learn",
        "check_predict_one_pure",
        "check_predict_proba_many_matches_predict_proba_one",
        "check_predict_proba_one",
        "check_predict_proba_one_binary",
        "check_radically_disappearing_features",
        "check_shuffle_features_no_impact",
        "check_transform_many_matches_transform_one",
        "check_transform_one",
    }
)

# This one learns the label True (a classifier) or 1.0 (a transformer), which a scale may lack.
CONSTANT_LABEL_CHECKS = frozenset({"check_learn_one_constant"})
