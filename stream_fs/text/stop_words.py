"""English stop words. Negations are excluded because they invert a review's sentiment."""

_WORDS = """
a an the this that these those each every some any all both either such other another own same
i me my mine myself we us our ours ourselves you your yours yourself yourselves
he him his himself she her hers herself it its itself they them their theirs themselves
who whom whose which what when where why how there here then
i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's he'd he'll
she's she'd she'll it's it'd it'll they're they've they'd they'll that's there's here's
what's who's let's
am is are was were be been being have has had having do does did doing
will would shall should can could may might must
and or but if because as so than though although while whether until since
of in on at to for from by with about into onto over under up down out off
through between among during before after above below upon
also just very too more most much again once only
"""

ENGLISH_STOP_WORDS = frozenset(_WORDS.split())
