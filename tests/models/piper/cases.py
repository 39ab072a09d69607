"""What both sides of Piper's parity tests are given."""

SPOKEN = "Yes, the tide is out."
TWIN_TEXT = "Mind the gap."
NOISE_SEED = 5

# Plain prose: no digits, symbols or abbreviations.
SENTENCES = """\
The ferry leaves the harbour just after sunrise.
She planted tomatoes along the southern wall.
Would you like some more tea before you go?
Our neighbour repairs old clocks in his garage.
The library closes early during the winter months.
A cold wind blew the papers off the table.
Please remember to water the plants on the balcony.
They walked for hours without seeing another person.
What a wonderful surprise this has been!
The children built a castle out of wet sand.
If the train is late, we can share a taxi.
He forgot his umbrella at the restaurant again.
Fresh bread smells best early in the morning.
The doctor told me to rest and drink more water.
Nobody knew where the narrow path would lead.
I haven't seen that film since we were students.
The market sells apples, cheese, honey and flowers.
Turn left at the church and follow the river.
Her brother plays the piano in a small hotel.
Heavy rain flooded the fields behind the school.
Can you tell me when the museum opens?
The engine made a strange noise; then it stopped.
We painted the kitchen yellow last summer.
A good map is useful when the signal fails.
The cat slept all afternoon beside the window.
Bring a warm coat, because the nights are cold.
This bridge was built by people from the village.
You should write the address on the back of the letter.
The captain had only one rule: nobody eats alone.
After dinner they sat outside and watched the stars.""".splitlines()

# By eSpeak voice.
OTHER_LANGUAGES = {
    "en-us": ["Wait - is that your water bottle?", '"Shut the gate," she said.', "Well — it rained."],
    "de": ["Der Zug fährt gleich ab, beeil dich!", "Wo ist die nächste Bäckerei?"],
    "es": ["¿Dónde está la estación?", "Mañana, si no llueve, iremos al río."],
    "fr": ["Le chat dort près de la fenêtre.", "Voulez-vous du pain, ou du fromage?"],
    "it": ["La città è molto tranquilla stasera."],
    "nl": ["De fiets staat achter het huis."],
    "pl": ["Dzisiaj jest bardzo zimno, prawda?"],
    "pt-br": ["O café já está na mesa."],
    "ru": ["Сегодня тепло, и светит солнце."],
    "hi": ["आज मौसम बहुत अच्छा है।"],
    "vi": ["Hôm nay trời rất đẹp."],
    "cmn": ["今天天气很好，我们去公园。"],
}
