"""Portuguese."""

from mlx_engines.g2p.text.spelling.languages.romance import Romance
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END
from mlx_engines.g2p.text.spelling.rules import DIGIT, Rule

_LOCALE = Locale(
    words="point=vírgula; dot=ponto; minus −=menos; to ratio=a; →=para; and last with &=e; slash=barra; +=mais;"
    "==igual a; × *=vezes; by=por; ÷=dividido por; <=menor que; >=maior que; <= ≤=menor ou igual a;"
    ">= ≥=maior ou igual a; != ≠=diferente de; ±=mais ou menos; about ≈=aproximadamente; @=arroba; №=número;"
    "§=parágrafo; ^=elevado a; power-2=ao quadrado; power-3=ao cubo; √=raiz quadrada de; ∛=raiz cúbica de;"
    "∞=infinito; ∑=soma de; ∫=integral de; of=de; dash=hífen; underscore=sublinhado; colon=dois pontos;"
    "page=página; times=vezes",
    units="%=por cento; ‰=por mil; °=grau(s); °C ºC °␣C=grau(s) Celsius; °F ºF=grau(s) Fahrenheit; K=kelvin;"
    "km=quilômetro(s); m=metro(s); cm=centímetro(s); mm=milímetro(s); ha=hectare(s); kg=quilo(s); g=grama(s);"
    "mg=miligrama(s); t=♀tonelada(s); l L=litro(s); ml mL=mililitro(s); h hs=♀hora(s); min=minuto(s);"
    "s seg=segundo(s); KB kB=quilobyte(s); MB=megabyte(s); GB=gigabyte(s); TB=terabyte(s);"
    "Mbps=megabit(s) por segundo; W w=watt(s); Wh=watt(s)-hora; V v=volt(s); A=ampere(s); Ah=ampere(s)-hora;"
    "Hz=hertz; Pa=pascal; cal=♀caloria(s); dB=decibel|decibéis; rpm=♀rotação por minuto|rotações por minuto;"
    "xíc xíc.=♀xícara(s); col.=♀colher(es); ²={} quadrado(s); ³={} cúbico(s)",
    prefixes="quilo mega giga tera mili micro nano",
    currencies="R$ BRL=real|reais/centavo(s); $ US$ USD=dólar|dólares/centavo(s); € EUR=euro(s)/cêntimo(s);"
    "£ GBP=♀libra(s)/pêni|pence; ¥ JPY=iene(s); CHF=franco(s) suíço(s); ₽=rublo(s); ₺=♀lira(s); ₹ INR=♀rupia(s);"
    "₩ KRW=won(s); ₱ MXN=peso(s)",
    date="{day} de {month}|{day} de {month} de {year}",
    time="{hours}|{hours} e {m}|{hours} e {minutes} e {seconds}",
    fraction="{0} sobre {1}",
    rating="{0} de {1}",
    months="janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    weekdays="segunda terça quarta quinta sexta sábado domingo",
    decimal=",",
    masculine="cardinal-masculine",
    feminine="cardinal-feminine",
    feminine_nouns=r"(?!(?:dia|mapa|planeta|idioma|problema|programa|sistema|tema|grama|clima|poema)s?$)"
    r".*(?:as?|ção|ções|sões|dades?|gem|gens)|(?:vez|mulher|colher|flor|cor)(?:es)?"
    r"|(?:noite|parte|foto|mão|árvore|chave|equipe|fase|lei)s?",
    not_nouns="a agora antes as às da das depois dos era está mais mas menos na nas nos os para pela pois",
    scales="mil=mil; milhão=milhão; milhões mi=milhões; bilhão=bilhão; bilhões bi=bilhões; trilhão=trilhão;"
    "trilhões=trilhões",
    of="de ",
    per="{} por {}",
    abbreviations="Sr.=senhor; Sra.=senhora; Srta.=senhorita; Dr.=doutor; Dra.=doutora; Prof.=professor;"
    "Profa.=professora; Eng.=engenheiro; Av.=avenida; etc.=etcétera; p.␣ex.=por exemplo; n.º nº n° Nº=número;"
    "pág.=página; aprox.=aproximadamente; tel.=telefone; art.=artigo; cap.=capítulo; apto.=apartamento;"
    "Exmo.=excelentíssimo; Exma.=excelentíssima; séc.=século; Ltda.=limitada;"
    "a.C. a.␣C.=antes de Cristo; d.C. d.␣C.=depois de Cristo",
    cues=Cues(
        dialling=r"lig(?:ue|a|ar|ou)|dis(?:que|car)|telefone|tel|fone|fax|whatsapp|(?:celular|telemóvel)(?=:)",
        codes=r"código|senha|PIN|CEP|CPF|RG|ramal|terminad[oa] em",
        references=r"número|n\.?º|pedido|conta|fatura|reserva|protocolo|passaporte|cartão",
        fillers="é|era|para|pro|o|postal|de|acesso|segurança|verificação|número|nº|novo",
        copulas="é|era",
        counted=r" (?:\p{Ll}+s|de \p{Ll}+s)\b",
        phone=r"\d\d9\d{8}",
        duration=r"dur[ao](?!nte)|lev(?:ou|a)\b|tempo|recorde|volta|música|vídeo|maratona|prova",
        clock="às?|as|das",
        ratio=r"escala|proporção",
        rating=r"nota|pont[ou]|avalia|classifica|estrela|tir(?:ou|ei)|página|passo",
        date="dia|em|até|desde|data",
        numbered=r"séculos?|séc\.|capítulo|tomo|volume|parte|ato|cena|livro|título|fase|tipo|nível|artigo|inciso"
        r"|séculos [IVX]+ (?:e|ao?)",
        rulers="rei|papa|imperador|Dom|Afonso|Alexandre|Bento|Carlos|Eduardo|Fernando|Filipe|Francisco|Frederico"
        "|Gregório|Guilherme|Henrique|João|Jorge|José|Leão|Luís|Manuel|Napoleão|Nicolau|Paulo|Pedro|Pio|Ramsés|Ricardo"
        "|Sancho|Sebastião",
        queens="rainha|Dona|Catarina|Cleópatra|Elizabeth|Isabel|Maria",
    ),
)


class Portuguese(Romance):
    locale = _LOCALE
    ordinal_marks = "º .º o=masculine; ª .ª a=feminine"
    first_of_month = "primeiro"
    articles = ("o|do|no|ao|pelo|um|em", "a|da|na|à|pela")
    common_fractions = "1/2=meio"
    after_time = rf"(?: ?(?:h|horas){END})?"

    def first_rules(self) -> list[Rule]:
        def groups(text: str) -> str:
            return ", ".join(map(self.digits, text.replace("-", ".").split(".")))

        # A postcode, and a taxpayer's number.
        codes = r"(?<![\d.-])(?:\d{5}-\d{3}|\d{3}\.\d{3}\.\d{3}-\d\d)(?![.-]?\d)"
        return [
            Rule(codes, lambda m: groups(m[0]), DIGIT, r"\d{3}-\d"),
            Rule(
                r"(?<=^|\b(?:[Dd]e|por|com|[Aa]|[Oo]|e|que|rei|rainha|imperador) |, )D\.(?= (?<name>\p{Lu}\p{Ll}+))",
                lambda m: "Dona" if m["name"].endswith(("a", "Isabel", "Leonor", "Inês")) else "Dom",
                r"D\. ",
            ),
            Rule(r"\bn\.(?= ?\d)", "número", r"n\. ?\d"),
            Rule(r"(?<=\b0) ?x ?(?=\d\b)", "a", DIGIT, r"0 ?x"),
            *super().first_rules(),
        ]

    def denominator(self, bottom: int) -> str | None:
        if bottom == 3:
            return "terço(s)"
        if bottom <= 10 or bottom in (100, 1000):
            return self.ordinal(bottom, "masculine") + "(s)"
        return f"{self.cardinal(bottom)} avos"
