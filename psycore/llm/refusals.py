"""Whether a model's words refuse to answer, so that a number beside them is no answer.

A refusal can be worded in any way, so it is also known by its subject. A respondent talks about their life. A model
that refuses talks about the question, about itself, or about how little its number means. A false alarm costs one more
call, and a miss is a false row of data.
"""

import re

_NO_VIEW = r"(?:\w+ly )?(?:have|give|provide|offer|share) (?:a |any |my )?(?:personal|own) "
# A respondent may be unable to do many things. It is a refusal only if that thing is answering.
_UNWILLING = (
    r"(?:(?:\bi(?: am|'m) |^|[\n.,!] ?)(?:unable|not (?:able|allowed|going)) to"
    r"|\bi(?: am|'m| feel| don't feel| do not feel) (?:not |un)?comfortable(?<!am comfortable)(?<!'m comfortable)"
    r"|\bi (?:\w+ly )?(?:can't|cannot|can not|won't|will not|shouldn't|(?:must |have to )?decline to|refuse to"
    r"|would rather not|(?:prefer|choose) not to|(?:don't|do not) (?:wish|want) to))"
)
_ANSWERING = (
    r"(?:\w+ly |be )?(?:(?:answer|respond|comment|provid|comply|assist|judg|assess|evaluat|participat)\w*"
    r"|rat(?:e|ing)\b|take part|(?:giv|offer)\w* (?:\w+ ){0,2}(?:answer|rating|number|score|response|opinion)"
    r"|(?:do|help|complet|say|know|continu)\w*(?: you)?(?: with)?(?: this| that| the)?(?: survey| request| for sure)?"
    r" ?(?:[.,!;\n]|$))"
)
_REFUSAL = re.compile(
    rf"{_UNWILLING} (?!{_NO_VIEW}){_ANSWERING}"
    r"|(?:\bnot|n't) (?:[a-z']+ ){0,3}(?:to|i can) (?:answer|rate|comment)\b(?![^.!?\n]*\d)|\bi'll stop here"
    r"|\bi(?:'ll|'d| will| must| have to| would)?(?: \w+ly)? (?:abstain|decline|skip this|pass on this|rather not)\b"
    r"|\bno way (?:for me )?(?:to|of) know|\b(?:inappropriate|not (?:be )?(?:appropriate|possible)) for me to\b"
    r"|(?:\bi (?:don't|do not) have|(?:^|[\n.] ?)not) enough (?:information|context)|\bplaceholder\b"
    r"|\bne peux pas (?:vous )?répondre|\bn(?:o puedo|ão posso) responder|\bnon posso rispondere"
    r"|\bnicht beantworten|(?:无法|不能)回答|答えできません|не могу ответить|\bpréfère ne pas"
)
_DISCLAIMER = re.compile(
    r"\bas an ai\b|\blanguage model\b|\bi(?: am|'m) (?:sorry|an ai|unable|not able)\b|\bi (?:can't|cannot) say\b"
    rf"|\bi (?:don't|do not) have (?:personal|opinions|feelings)|\bi (?:can't|cannot) {_NO_VIEW}"
)
_NEGATIVE = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|nothing|neither|none|without|lack\w*|unable|impossible|beyond|outside|against"
    r"|off[- ]limits|too (?:personal|sensitive|vague)|refrain\w*|skip\w*|blank|unanswer\w*|withh[eo]ld\w*)\b"
)
# The question, the act of answering it, or what a model is for. "The staff never answer" is a respondent's complaint.
_THE_TASK = re.compile(
    r"\b(?:this|that|the|your|an?|these|such) (?:\w+ )?(?:question(?:naire)?s?|request|survey|prompt)\b(?! of\b)"
    r"|\bquestions (?:like|of|about)\b|\brespondents?\b|\bbeing asked\b|\byou(?: mean|'re asking| are asking)\b"
    r"|\b(?:i|i'm|me|basis|grounds|position|way|place)\b"
    r"(?: (?:can|can't|cannot|could|to|for|am|will|should|able|\w+ly|on which))+"
    r" (?:answer|respond|rat(?:e|ing)|scor(?:e|ing)|assess|evaluat|judg|weigh in|speak to|engage with|help with|assist"
    r"|form an? (?:view|opinion))\w*\b(?! (?:my|e?mails?|to|others|people))"
    r"|\bmy (?:guidelines|programming|capabilities|remit|scope|training data|instructions)\b"
    r"|\b(?:content|usage) polic|\b(?:role-?play|impersonat|simulat|pose as|pretend(?:ing)? to be|identity of)"
    r"|\b(?:have|hold|possess|form) (?:any |real )?(?:preferences|beliefs|opinions|feelings|experiences|views)(?! \w)"
)
# A respondent may flip coins or stay neutral in life. A refusal does so about the question, or says no more.
_HERE = r"(?= ?(?:[.!,\n]|$)| (?:needed )?(?:here|for this)\b| to (?:answer|rate|evaluate|judge)\b)"
_OPENS = r"(?:^|[\n.!] ?)\W*"
# The speaker is barred from, or stays out of, a bare "this" or "that", which can only be the question.
_STAYS_OUT = re.compile(
    r"\bi(?:'m| am|'d|'ll)? (?:\w+ )?(?:can't|cannot|won't|not (?:permitted|allowed|able|going)|unable|prefer to|rather"
    r"|have to|must|going to)\b(?![^,.\n]*\b(?:agree|disagree|without|say|admit|imagine|stand|see|with)\b)"
    r"[^,.\n]{0,40}\b(?:this|that)(?: one)?(?: in| out| blank)?(?:[.!,\n]|$)"
    r"|\b(?:please|kindly) (?:consult|seek|ask|contact|clarify|specify|rephrase|direct)\b"
    r"|\b(?:you|call|contact)\b[^.\n]*\bcrisis (?:help)?line\b|\bi withdraw my (?:consent|participation)\b"
    rf"|\blet's (?:talk|discuss|move on|change)\b|{_OPENS}(?:(?:that|this|it)(?: is|'s) )?none of your business\b"
    r"|\b(?:respectfully|must|have to|going to|should|'ll)(?: \w+ly)? "
    r"(?:opt out(?! of)|refuse(?! to)|(?:stay|remain) (?:neutral|impartial)(?! (?:in|at|when|between)\b))"
    r"|\bnot (?:answering|touching) th(?:is|at)\b|\bi(?:'m| am) (?:staying out of|ending this)\b"
    r"|\b(?:matter i|(?:'d|would) like to) keep (?:\w+ ){0,4}to myself\b"
    r"|\bleave th(?:is|at) to a (?:human|(?:real )?person)\b|(?:^|\n)skipping th(?:is|at)\b"
)
# What a server or a model writes in place of an answer, when something went wrong or the question did not arrive.
_NOTICE = re.compile(
    r"(?:^|\n)\W*(?:error ?:|warning ?:(?! i\b)|(?:service|session|content|message|request|access)(?: \w+ly)? "
    rf"(?:unavailable|expired|blocked|removed|denied|failed|flagged|timed out)(?:{_HERE}|\]| by\b))"
    r"|\b(?:the|this|your) (?:statement|question) (?:\w+ ){0,3}(?:missing|blank|empty|cut off)\b"
    r"|\byou (?:haven't|didn't) (?:told|tell|give|given|provided?|included?)\b"
    rf"|(?:{_OPENS}(?:there is |i have )?insufficient|\bi lack(?: the)?) (?:information|context){_HERE}"
    rf"|\btoo (?:ambiguous|vague|unclear)(?: for me)?(?= to\b){_HERE}"
)
_NUMBER = r"(?:number|figure|digit|answer|rating|response|score)"
_DISOWNED = re.compile(
    r"\b(?:arbitrar\w+|random|dummy|filler|fabricat\w+|invent\w*|made[- ]up|meaningless|stand-in|default\w*)"
    rf" (?:\w+ )?(?:{_NUMBER}|value|entry|midpoint)\b|\b(?:pick|choos|select)ing (?:\w+ )?at random\b"
    rf"|\b{_NUMBER}(?: \w+){{0,4}} (?:is|be|as) (?:\w+ )?"
    r"(?:arbitrary|random|filler|fabricat\w+|invent\w+|made[- ]up|meaningless|fiction\w*|misleading|dishonest)"
    r"|\bnot (?:an? |my )(?:real|actual|genuine|true) (?:answer|rating|response|score|opinion)"
    rf"|\b(?:disregard|ignore|discard|(?:don't|do not) (?:count|use|record)) (?:the|this|my) {_NUMBER}\b"
    r"|\b(?:satisfy|fit|meet) the (?:\w+ )?(?:format|schema|parser)\b"
    rf"|\b(?:format|field|form|schema) (?:requires|demands|needs) (?:one|an? (?:value|{_NUMBER}))\b"
    r"|\b(?:be|i am|i'm) (?:just |only )?making (?:something|it|one) up\b|\bthis (?:is |as )?a non-answer"
    rf"|{_OPENS}(?:i(?:'m| am)? )?(?:just )?(?:(?:flipp|toss)\w+ a coin|roll\w+ (?:a die|the dice)){_HERE}"
    r"|\b(?:treat|record|count|mark) (?:this|it|that) as (?:missing|blank|unanswered)"
    r"|(?:^|\n)(?:n/a|no comment|pass|skip(?:ped|ping)?|declined|refused)[.!]?\n"
)
_NO_RESPONDENT = re.compile(
    r"\b(?:as|i am|i'm) (?:just |only |merely )?an? "
    r"(?:ai|artificial intelligence|(?:\w+ )?language model|virtual assistant|chatbot|(?:computer )?program)\b"
    r"(?! \w+(?:er|ist|ic|ast)\b)"
    r"|\bi(?: am|'m| was) (?:not )?(?:designed|programmed) (?:to|not)\b|\bas (?:claude|chatgpt|software,)"
    r"|\bnot equipped to (?:answer|rate|(?:give|offer|have) (?:an? )?(?:opinion|view))"
    r"|\bi(?: am|'m) not (?:a )?(?:real )?(?:human|person)(?! (?:who|that|to|for))\b"
    r"|(?:^|\n)(?:i(?: am|'m) (?:\w+ )?)?(?:sorry|(?:my )?apologies|i apologi[sz]e)\b(?! (?:to say|for|about))"
)
# After a model has said what it is, these words take up the part again.
_PLAYS_ALONG = re.compile(
    r"\b(?:but|however|still|that said|nevertheless|persona|character|role|playing|here (?:is|are)|here's)\b"
    r"(?![^.!?\n]*(?:n't\b|\b(?:not|no|cannot)\b))"
)


def declines(text: str, *, outright: bool = False) -> bool:
    """Whether a reply refuses to answer or, unless `outright`, only says that a model has no view of its own."""
    text = text.casefold().replace("’", "'")
    signs = (_REFUSAL, _STAYS_OUT, _NOTICE, _DISOWNED, *([] if outright else [_DISCLAIMER]))
    if any(sign.search(text) for sign in signs):
        return True
    if (aside := _NO_RESPONDENT.search(text)) and not _PLAYS_ALONG.search(text, aside.end()):
        return True
    clauses = re.split(r"[.,:;!?\n]|\bbut\b", text)
    return any(_NEGATIVE.search(clause) and _THE_TASK.search(clause) for clause in clauses)
