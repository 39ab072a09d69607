"""Each heteronym's two readings, in General American. Where CMUdict has a reading, it is written as there."""

from dataclasses import dataclass

# The word, then the noun or adjective, then the verb. + marks one that is mostly a verb, and ~ an adjective.
_BY_GRAMMAR = """
absent ˈæbsənt æbˈsɛnt ~
abstract ˈæbˌstɹækt æbˈstɹækt ~
abuse əbˈjus əbˈjuz
addict ˈæˌdɪkt əˈdɪkt
advocate ˈædvəkət ˈædvəˌkeɪt
affiliate əˈfɪliət əˈfɪliˌeɪt
aggregate ˈæɡɹəɡət ˈæɡɹəˌɡeɪt
alternate ˈɔltɚnət ˈɔltɚˌneɪt ~
animate ˈænəmət ˈænəˌmeɪt +
appropriate əˈpɹoʊpɹiət əˈpɹoʊpɹiˌeɪt ~
approximate əˈpɹɑksəmət əˈpɹɑksəˌmeɪt ~
articulate ɑɹˈtɪkjələt ɑɹˈtɪkjəˌleɪt ~
associate əˈsoʊsiət əˈsoʊsiˌeɪt
attribute ˈætɹəbˌjut əˈtɹɪbˌjut
close ˈkloʊs ˈkloʊz ~
combat ˈkɑmbæt kəmˈbæt
combine ˈkɑmbaɪn kəmˈbaɪn +
compound ˈkɑmpaʊnd kəmˈpaʊnd
compress ˈkɑmpɹɛs kəmˈpɹɛs +
conduct ˈkɑndəkt kənˈdʌkt
conflict ˈkɑnflɪkt kənˈflɪkt
conscript ˈkɑnsˌkɹɪpt kənsˈkɹɪpt
console ˈkɑnsoʊl kənˈsoʊl
construct ˈkɑnstɹəkt kənˈstɹʌkt +
consummate ˈkɑnsəmət ˈkɑnsəˌmeɪt ~
content ˈkɑntɛnt kənˈtɛnt
contest ˈkɑntɛst kənˈtɛst
contract ˈkɑnˌtɹækt kənˈtɹækt
contrast ˈkɑntɹæst kənˈtɹæst
converse ˈkɑnvɚs kənˈvɝs +
convert ˈkɑnvɚt kənˈvɝt +
convict ˈkɑnvɪkt kənˈvɪkt
coordinate koʊˈɔɹdənət koʊˈɔɹdəˌneɪt
decrease ˈdiˌkɹis dɪˈkɹis
defect ˈdifɛkt dɪˈfɛkt
degenerate dɪˈdʒɛnɚət dɪˈdʒɛnɚˌeɪt ~
delegate ˈdɛləɡət ˈdɛləˌɡeɪt
deliberate dɪˈlɪbɚət dɪˈlɪbɚˌeɪt ~
desert ˈdɛzɚt dɪˈzɝt
diffuse dɪfˈjus dɪfˈjuz ~
digest ˈdaɪdʒɛst daɪˈdʒɛst +
discharge ˈdɪsˌtʃɑɹdʒ dɪsˈtʃɑɹdʒ
duplicate ˈdupləkət ˈdupləˌkeɪt
elaborate ɪˈlæbɹət ɪˈlæbɚˌeɪt ~
escort ˈɛskɔɹt ɛˈskɔɹt
estimate ˈɛstəmət ˈɛstəˌmeɪt
excuse ɪkˈskjus ɪkˈskjuz
exploit ˈɛksˌplɔɪt ˌɛksˈplɔɪt +
extract ˈɛkˌstɹækt ɪkˈstɹækt
graduate ˈɡɹædʒuwət ˈɡɹædʒuˌeɪt
house ˈhaʊs ˈhaʊz
implant ˈɪmˌplænt ˌɪmˈplænt
import ˈɪmˌpɔɹt ˌɪmˈpɔɹt
incense ˈɪnˌsɛns ˌɪnˈsɛns
incline ˈɪnklaɪn ˌɪnˈklaɪn
increase ˈɪnˌkɹis ˌɪnˈkɹis
initiate ˌɪˈnɪʃiət ˌɪˈnɪʃiˌeɪt +
insert ˈɪnˌsɝt ˌɪnˈsɝt +
insult ˈɪnˌsʌlt ˌɪnˈsʌlt
intimate ˈɪntəmət ˈɪntəˌmeɪt ~
invite ˈɪnˌvaɪt ˌɪnˈvaɪt +
live ˈlaɪv ˈlɪv + ~
misuse mɪsˈjus mɪsˈjuz
moderate ˈmɑdɚət ˈmɑdɚˌeɪt ~
mouth ˈmaʊθ ˈmaʊð
object ˈɑbdʒɛkt əbˈdʒɛkt
overthrow ˈoʊvɚˌθɹoʊ ˌoʊvɚˈθɹoʊ
perfect ˈpɝˌfɪkt pɚˈfɛkt ~
permit ˈpɝˌmɪt pɚˈmɪt
pervert ˈpɝvɚt pɚˈvɝt
present ˈpɹɛzənt pɹɪˈzɛnt
produce ˈpɹoʊdus pɹəˈdus +
progress ˈpɹɑˌɡɹɛs pɹəˈɡɹɛs
project ˈpɹɑdʒɛkt pɹəˈdʒɛkt
protest ˈpɹoʊˌtɛst pɹəˈtɛst
rebel ˈɹɛbəl ɹɪˈbɛl
recall ˈɹiˌkɔl ɹɪˈkɔl +
record ˈɹɛkɚd ɹəˈkɔɹd
recount ˈɹiˌkaʊnt ɹɪˈkaʊnt +
refill ˈɹifɪl ɹiˈfɪl
refund ˈɹiˌfʌnd ɹɪˈfʌnd
refuse ˈɹɛfˌjus ɹɪfˈjuz +
reject ˈɹidʒɛkt ɹɪˈdʒɛkt +
resume ˈɹɛzəˌmeɪ ɹɪˈzum +
reuse ɹiˈjus ɹiˈjuz +
rewrite ˈɹiˌɹaɪt ɹiˈɹaɪt +
separate ˈsɛpɹət ˈsɛpɚˌeɪt ~
subject ˈsʌbdʒɪkt səbˈdʒɛkt
subordinate səˈbɔɹdənət səˈbɔɹdəˌneɪt ~
survey ˈsɝˌveɪ sɚˈveɪ
suspect ˈsʌsˌpɛkt səˈspɛkt
torment ˈtɔɹˌmɛnt tɔɹˈmɛnt
transplant ˈtɹænsˌplænt tɹænsˈplænt
transport ˈtɹænspɔɹt tɹænˈspɔɹt
upset ˈʌpˌsɛt əpˈsɛt +
use ˈjus ˈjuz
"""
# These turn on their meaning or their tense.
_BY_SENSE = """
bass ˈbeɪs ˈbæs
bow ˈboʊ ˈbaʊ
bowed ˈboʊd ˈbaʊd
dove ˈdʌv ˈdoʊv
invalid ˌɪnˈvæləd ˈɪnvələd
lead ˈlid ˈlɛd
learned ˈlɝnd ˈlɝnɪd
minute ˈmɪnət maɪˈnut
polish ˈpɑlɪʃ ˈpoʊlɪʃ
read ˈɹid ˈɹɛd
row ˈɹoʊ ˈɹaʊ
sow ˈsaʊ ˈsoʊ
tear ˈtɪɹ ˈtɛɹ
tearing ˈtɪɹɪŋ ˈtɛɹɪŋ
used ˈjuzd ˈjust
wind ˈwɪnd ˈwaɪnd
wound ˈwund ˈwaʊnd
"""
_WITHOUT_S = frozenset({"house", "mouth", "minute", "polish", "content"})  # it has one reading, or is irregular


@dataclass(frozen=True)
class Entry:
    stem: str
    readings: tuple[str, str]
    has_s: bool  # a plural, or a verb's third person
    is_mostly_verb: bool
    is_adjective: bool


def _with_s(sounds: str) -> str:
    return sounds + ("ɪz" if sounds[-1] in "szʃʒ" else "s" if sounds[-1] in "ptkfθ" else "z")


def _entries() -> dict[str, Entry]:
    entries = {}
    for word, first, second, *flags in map(str.split, f"{_BY_GRAMMAR.strip()}{_BY_SENSE}".splitlines()):
        kind = "+" in flags, "~" in flags
        entries[word] = Entry(word, (first, second), False, *kind)
        if word not in _WITHOUT_S and not word.endswith(("ed", "ing")):
            plural = word + ("es" if word.endswith("s") else "s")
            # An adjective has no plural, so its form with an s is the verb. "Lives" is that of "life" too.
            is_verb = kind[1] and word != "live"
            entries[plural] = Entry(word, (_with_s(first), _with_s(second)), True, is_verb or kind[0], False)
    return entries


ENTRIES = _entries()
