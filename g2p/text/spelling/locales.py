"""Each language's words for numbers, symbols, money and measures.

A table is written "key key=value; ...". A noun is "one|many", with (s) for a regular plural, a leading ♀ if it is
feminine, and {} where the number goes if not in front. A currency is "unit/hundredth".
"""

from dataclasses import dataclass


def table(text: str) -> dict[str, str]:
    rows = (row.strip().rpartition("=") for row in text.split(";") if row.strip())
    return {key.replace("␣", " "): value for keys, _, value in rows for key in keys.split()}


@dataclass(frozen=True)
class Locale:
    words: str  # for symbols; also "point" (decimal), "to" (a range), "with" (before cents) and the like
    units: str
    currencies: str
    date: str
    time: str  # "on the hour|with minutes"
    fraction: str
    months: str = ""
    decimal: str = "."
    cardinal: str = "numbering"
    masculine: str = ""  # the styles for counting a noun, if they differ from `cardinal`
    feminine: str = ""
    feminine_nouns: str = "(?!)"  # a pattern, for nouns that are not in a table
    not_nouns: str = ""
    scales: str = ""  # words such as "million", which come between an amount and its currency
    of: str = ""  # between millions and what they count
    per: str = "{} / {}"
    abbreviations: str = ""
    space: str = " "


LOCALES = {
    "en": Locale(
        words="point=point; dot=dot; minus −=minus; to=to; and &=and; slash=slash; +=plus; = ===equals; × *=times;"
        "÷=divided by; <=less than; >=greater than; <= ≤=less than or equal to; >= ≥=greater than or equal to;"
        "!= ≠=not equal to; ≈=approximately; ±=plus or minus; @=at; §=section; ¶=paragraph; №=number; ©=copyright;"
        "→ -> ⇒ =>=to; ∞=infinity; √=the square root of; ^=to the power of; dash=dash;"
        "underscore=underscore; colon=colon; with=and; by=by; per-mo=month; per-s²=second squared",
        units="%=percent; ‰=per mille; °=degree(s); °C ºC °␣C=degree(s) Celsius; °F ºF °␣F=degree(s) Fahrenheit;"
        "km=kilometer(s); m=meter(s); cm=centimeter(s); mm=millimeter(s); μm=micrometer(s); nm=nanometer(s);"
        "mi=mile(s); yd=yard(s); ft=foot|feet; sq␣ft sq.␣ft=square foot|square feet; ha=hectare(s);"
        "kg=kilogram(s); g=gram(s); mg=milligram(s); μg mcg=microgram(s); lb lbs=pound(s); oz=ounce(s);"
        "L l=liter(s); ml mL=milliliter(s); gal=gallon(s); fl␣oz=fluid ounce(s); tsp=teaspoon(s); tbsp=tablespoon(s);"
        "h hr hrs=hour(s); min mins=minute(s); s sec secs=second(s); ms=millisecond(s); μs=microsecond(s);"
        "ns=nanosecond(s); yr yrs=year(s); mph=mile(s) per hour; kph=kilometer(s) per hour; mpg=mile(s) per gallon;"
        "rpm=revolution(s) per minute; fps=frame(s) per second; bpm=beat(s) per minute; ppm=part(s) per million;"
        "Hz=hertz; kHz=kilohertz; MHz=megahertz; GHz=gigahertz; dB=decibel(s); px=pixel(s);"
        "kB KB=kilobyte(s); MB=megabyte(s); GB=gigabyte(s); TB=terabyte(s); KiB=kibibyte(s); MiB=mebibyte(s);"
        "GiB=gibibyte(s); kbps=kilobit(s) per second; Mbps=megabit(s) per second; Gbps=gigabit(s) per second;"
        "W=watt(s); kW=kilowatt(s); MW=megawatt(s); GW=gigawatt(s); Wh=watt hour(s); kWh=kilowatt hour(s); V=volt(s);"
        "kV=kilovolt(s); mA=milliamp(s); mAh=milliamp hour(s); Ω=ohm(s); kJ=kilojoule(s); kcal=kilocalorie(s);"
        "kPa=kilopascal(s); hPa=hectopascal(s); psi=pound(s) per square inch; hp=horsepower; ¢=cent(s);"
        "²=square {}; ³=cubic {}",
        currencies="$=dollar(s)/cent(s); US$ USD=US dollar(s)/cent(s); C$ CA$ CAD=Canadian dollar(s)/cent(s);"
        "A$ AU$ AUD=Australian dollar(s)/cent(s); HK$=Hong Kong dollar(s)/cent(s); € EUR=euro(s)/cent(s);"
        "£ GBP=pound(s)/penny|pence; ¥ JPY=yen; CNY=yuan; ₹ INR Rs Rs.=rupee(s)/paisa|paise; ₩ KRW=won; ₫=dong;"
        "CHF=Swiss franc(s); R$=real|reais; ₽=ruble(s); ₺=lira; ₪=shekel(s); ₦=naira; ₱=peso(s); ₿ BTC=bitcoin",
        date="",
        time="",
        fraction="{0} over {1}",
        months="January February March April May June July August September October November December",
        scales="thousand k K=thousand; million m M mn MM=million; billion b B bn=billion; trillion T tn=trillion;"
        "lakh=lakh; crore=crore",
        per="{} per {}",
        abbreviations="Mr. Mr mr. MR.=Mister; Mrs. Mrs mrs. MRS.=Missus; Ms.=Miz; Prof.=Professor; Capt.=Captain;"
        "Lt.=Lieutenant; Sgt.=Sergeant; Col.=Colonel; Gen.=General; Gov.=Governor; Sen.=Senator; Rep.=Representative;"
        "Rev.=Reverend; Hon.=Honorable; Pres.=President; Adm.=Admiral; Maj.=Major; Cmdr.=Commander; Cpl.=Corporal;"
        "Mt. Mt=Mount; Ft.=Fort; Jr. Jr=Junior; Sr.=Senior; Esq.=Esquire; Ph.D. PhD=P H D; Inc.=Incorporated;"
        "Ltd. Ltd=Limited; Corp.=Corporation; Co.=Company; Bros.=Brothers; Dept. dept.=department; govt.=government;"
        "Univ.=University; Ave. Ave=Avenue; Blvd. Blvd=Boulevard; Rd. Rd=Road; Ln.=Lane; Apt.=Apartment;"
        "etc. etc=et cetera; e.g. E.g. e.g=for example; i.e. I.e. i.e=that is; vs. vs=versus; cf.=compare;"
        "approx. Approx.=approximately; misc.=miscellaneous; et␣al.=and others; w/o=without; w/=with; and/or=and or;"
        "N/A n/a=not applicable; 24/7=twenty-four seven; 9/11=nine eleven; 50/50=fifty-fifty; 20/20=twenty-twenty;"
        "C#=C sharp; F#=F sharp; Tue. Tues.=Tuesday; Thu. Thur. Thurs.=Thursday; Mon.=Monday; Wed.=Wednesday;"
        "Fri.=Friday; Jan.=January; Feb.=February; Aug.=August; Sep. Sept.=September; Oct.=October; Nov.=November;"
        "Dec.=December",
    ),
    "es": Locale(
        words="point=coma; dot=punto; minus −=menos; to=a; and &=y; slash=barra; +=más; ==igual a; × *=por;"
        "÷=entre; <=menor que; >=mayor que; ±=más o menos; @=arroba; №=número; ^=elevado a; with=con",
        units="%=por ciento; °=grado(s); °C ºC=grado(s) Celsius; °F=grado(s) Fahrenheit; km=kilómetro(s); m=metro(s);"
        "cm=centímetro(s); mm=milímetro(s); kg=kilogramo(s); g=gramo(s); mg=miligramo(s); l L=litro(s);"
        "ml mL=mililitro(s); h=♀hora(s); min=minuto(s); s=segundo(s); GB=gigabyte(s); MB=megabyte(s);"
        "²={} cuadrado(s); ³={} cúbico(s)",
        currencies="$ US$ USD=dólar|dólares/centavo(s); € EUR=euro(s)/céntimo(s); £=♀libra(s); ¥=yen|yenes;"
        "MXN=peso(s)/centavo(s)",
        date="{day} de {month} de {year}",
        time="{h}|{h} y {m}",
        fraction="{0} sobre {1}",
        months="enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        decimal=",",
        masculine="cardinal-masculine",
        feminine="cardinal-feminine",
        feminine_nouns=r"(?!(?:día|mapa|planeta|idioma|problema|programa|sistema|tema)s?$)"
        r".*(?:as?|[cs]i[oó]n(?:es)?|dad(?:es)?)|vez|veces|(?:mujer|flor)(?:es)?|(?:noche|parte|calle|clase|foto)s?",
        not_nouns="a al con de del e el en entre es era fue hasta la las los más menos o para por que se son y",
        scales="mil=mil; millón=millón; millones=millones; mil␣millones=mil millones; billones=billones",
        of="de ",
        per="{} por {}",
        abbreviations="Sr.=señor; Sra.=señora; Srta.=señorita; Dr.=doctor; Dra.=doctora; Ud.=usted; Uds.=ustedes;"
        "etc.=etcétera; p.␣ej.=por ejemplo; EE.␣UU. EE.UU.=Estados Unidos; n.º nº núm.=número; pág.=página",
    ),
    "de": Locale(
        words="point=Komma; dot=Punkt; minus −=minus; to=bis; and &=und; slash=Schrägstrich; +=plus; ==gleich;"
        "× *=mal; ÷=durch; <=kleiner als; >=größer als; ±=plus minus; @=at; §=Paragraf; №=Nummer; ^=hoch; with=und",
        units="%=Prozent; ‰=Promille; °=Grad; °C=Grad Celsius; °F=Grad Fahrenheit; km=Kilometer; m=Meter;"
        "cm=Zentimeter; mm=Millimeter; kg=Kilogramm; g=Gramm; mg=Milligramm; l L=Liter; ml mL=Milliliter;"
        "h Std.=♀Stunde(n); min Min.=♀Minute(n); s=♀Sekunde(n); GB=Gigabyte; MB=Megabyte; kWh=♀Kilowattstunde(n);"
        "Uhr=Uhr; Mio.=♀Million(en); Mrd.=♀Milliarde(n); m²=Quadratmeter; km²=Quadratkilometer;"
        "cm²=Quadratzentimeter; m³=Kubikmeter; cm³=Kubikzentimeter",
        currencies="$ US$ USD=Dollar/Cent; € EUR=Euro/Cent; £=Pfund; ¥=Yen; CHF=Franken/Rappen",
        date="{day} {month} {year}",
        time="{h} Uhr|{h} Uhr {m}",
        fraction="{0} durch {1}",
        months="Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        decimal=",",
        masculine="cardinal-masculine",
        feminine="cardinal-feminine",
        feminine_nouns=r".*(?:e|ung|heit|keit|ion)|Person|Nacht|Frau",
        scales="Million=Million; Millionen Mio. Mio=Millionen; Milliarde=Milliarde; Milliarden Mrd. Mrd=Milliarden",
        per="{} pro {}",
        abbreviations="Dr.=Doktor; Prof.=Professor; Nr.=Nummer; z.␣B. z.B.=zum Beispiel; d.␣h. d.h.=das heißt;"
        "u.␣a. u.a.=unter anderem; usw.=und so weiter; bzw.=beziehungsweise; ca.=circa; ggf.=gegebenenfalls;"
        "inkl.=inklusive; evtl.=eventuell; vgl.=vergleiche; Str.=Straße; Jh.=Jahrhundert",
    ),
    "fr": Locale(
        words="point=virgule; dot=point; minus −=moins; to=à; and &=et; slash=slash; +=plus; ==égale; × *=fois;"
        "÷=divisé par; <=inférieur à; >=supérieur à; ±=plus ou moins; @=arobase; №=numéro; ^=puissance; with=et",
        units="%=pour cent; °=degré(s); °C=degré(s) Celsius; °F=degré(s) Fahrenheit; km=kilomètre(s); m=mètre(s);"
        "cm=centimètre(s); mm=millimètre(s); kg=kilogramme(s); g=gramme(s); mg=milligramme(s); l L=litre(s);"
        "ml mL=millilitre(s); h=♀heure(s); min=♀minute(s); s=♀seconde(s); Go=gigaoctet(s); Mo=mégaoctet(s);"
        "²={} carré(s); ³={} cube(s)",
        currencies="$ US$ USD=dollar(s)/cent(s); € EUR=euro(s)/centime(s); £=♀livre(s); ¥=yen(s);"
        "CHF=franc(s)/centime(s)",
        date="{day} {month} {year}",
        time="{hours}|{hours} {m}",
        fraction="{0} sur {1}",
        months="janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        decimal=",",
        masculine="cardinal-masculine",
        feminine="cardinal-feminine",
        feminine_nouns=r"(?:.*(?:tion|ée|tte|lle|nce|ure)|minute|seconde|semaine|personne|page|femme|nuit|place|foi)s?",
        scales="million=million; millions=millions; milliard=milliard; milliards=milliards",
        of="de ",
        per="{} par {}",
        abbreviations="M.=monsieur; MM.=messieurs; Mme Mme.=madame; Mlle Mlle.=mademoiselle; Dr Dr.=docteur;"
        "etc.=et cetera; p.␣ex.=par exemple; n° N° nº=numéro",
    ),
    "it": Locale(
        words="point=virgola; dot=punto; minus −=meno; to=a; and &=e; slash=barra; +=più; ==uguale a; × *=per;"
        "÷=diviso; <=minore di; >=maggiore di; ±=più o meno; @=chiocciola; №=numero; ^=elevato a; with=e",
        units="%=per cento; °=grado|gradi; °C=grado Celsius|gradi Celsius; °F=grado Fahrenheit|gradi Fahrenheit;"
        "km=chilometro|chilometri; m=metro|metri; cm=centimetro|centimetri; mm=millimetro|millimetri;"
        "kg=chilogrammo|chilogrammi; g=grammo|grammi; mg=milligrammo|milligrammi; l L=litro|litri;"
        "ml mL=millilitro|millilitri; h=♀ora|ore; min=minuto|minuti; s=secondo|secondi; GB=gigabyte; MB=megabyte;"
        "km/h=chilometro orario|chilometri orari; ²={} quadrato|{} quadrati; ³={} cubo|{} cubi",
        currencies="$ US$ USD=dollaro|dollari/centesimo|centesimi; € EUR=euro/centesimo|centesimi;"
        "£=♀sterlina|sterline; ¥=yen; CHF=franco|franchi",
        date="{day} {month} {year}",
        time="{h}|{h} e {m}",
        fraction="{0} su {1}",
        months="gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        decimal=",",
        masculine="cardinal-masculine",
        feminine="cardinal-feminine",
        feminine_nouns=r"(?!problema|programma|sistema|tema).*(?:a|ione)|notte",
        not_nouns="a al che con da del della di e è era il in la meno o per più su",
        scales="milione=milione; milioni=milioni; miliardo=miliardo; miliardi=miliardi",
        of="di ",
        per="{} al {}",
        abbreviations="Sig.ra sig.ra=signora; Sig. sig.=signor; Dott.ssa dott.ssa=dottoressa; Dott. dott.=dottor;"
        "Prof. prof.=professor; ecc.=eccetera; ad␣es.=ad esempio; pag.=pagina; n°=numero",
    ),
    "pt": Locale(
        words="point=vírgula; dot=ponto; minus −=menos; to=a; and &=e; slash=barra; +=mais; ==igual a; × *=vezes;"
        "÷=dividido por; <=menor que; >=maior que; ±=mais ou menos; @=arroba; №=número; ^=elevado a; with=e",
        units="%=por cento; °=grau(s); °C ºC=grau(s) Celsius; °F=grau(s) Fahrenheit; km=quilômetro(s); m=metro(s);"
        "cm=centímetro(s); mm=milímetro(s); kg=quilo(s); g=grama(s); mg=miligrama(s); l L=litro(s);"
        "ml mL=mililitro(s); h=♀hora(s); min=minuto(s); s=segundo(s); GB=gigabyte(s); MB=megabyte(s);"
        "²={} quadrado(s); ³={} cúbico(s)",
        currencies="R$ BRL=real|reais/centavo(s); $ US$ USD=dólar|dólares/centavo(s); € EUR=euro(s)/cêntimo(s);"
        "£=♀libra(s); ¥=iene(s)",
        date="{day} de {month} de {year}",
        time="{hours}|{hours} e {m}",
        fraction="{0} sobre {1}",
        months="janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        decimal=",",
        masculine="cardinal-masculine",
        feminine="cardinal-feminine",
        feminine_nouns=r"(?!(?:dia|mapa|planeta|idioma|problema|programa|sistema|tema|grama)s?$)"
        r".*(?:as?|ção|ções|dades?|gem|gens)|(?:vez|mulher)(?:es)?|(?:noite|parte|foto)s?",
        not_nouns="a as da das era na nas para pela",
        scales="mil=mil; milhão=milhão; milhões=milhões; bilhão=bilhão; bilhões=bilhões",
        of="de ",
        per="{} por {}",
        abbreviations="Sr.=senhor; Sra.=senhora; Dr.=doutor; Dra.=doutora; Prof.=professor; Av.=avenida;"
        "etc.=etcétera; p.␣ex.=por exemplo; n.º nº=número; pág.=página",
    ),
    "vi": Locale(
        words="point=phẩy; dot=chấm; minus=âm; −=trừ; to=đến; and &=và; slash=trên; +=cộng; ==bằng; × *=nhân;"
        "÷=chia; <=nhỏ hơn; >=lớn hơn; @=a còng; ^=mũ",
        units="%=phần trăm; °=độ; °C=độ xê; °F=độ ép; km=ki lô mét; m=mét; cm=xen ti mét; mm=mi li mét; kg=ki lô gam;"
        "g=gam; mg=mi li gam; l L=lít; ml mL=mi li lít; h=giờ; s=giây; ²={} vuông; ³={} khối",
        currencies="₫ đ VND VNĐ=đồng; $ US$ USD=đô la; € EUR=ơ rô; £=bảng; ¥=yên",
        date="ngày {day} tháng {month} năm {year}",
        time="{h} giờ|{h} giờ {m} phút",
        fraction="{0} phần {1}",
        decimal=",",
        scales="nghìn k=nghìn; triệu=triệu; tỷ=tỷ",
        per="{} trên {}",
        abbreviations="TP. Tp.=thành phố; TS.=tiến sĩ; GS.=giáo sư; BS.=bác sĩ; v.v.=vân vân",
    ),
    "hi": Locale(
        words="point=दशमलव; dot=डॉट; minus −=माइनस; to=से; and &=और; slash=बटा; +=प्लस; ==बराबर; × *=गुणा; ÷=भाग;"
        "@=ऐट; ^=की घात; with=और",
        units="%=प्रतिशत; °=डिग्री; °C=डिग्री सेल्सियस; °F=डिग्री फ़ारेनहाइट; km किमी=किलोमीटर; m=मीटर;"
        "cm सेमी=सेंटीमीटर; mm=मिलीमीटर; kg=किलोग्राम; g=ग्राम; mg=मिलीग्राम; l L=लीटर; ml mL=मिलीलीटर;"
        "h=घंटा|घंटे; min=मिनट; s=सेकंड; ²=वर्ग {}; ³=घन {}",
        currencies="₹ Rs Rs. INR रु.=रुपया|रुपये/पैसा|पैसे; $ US$ USD=डॉलर/सेंट; € EUR=यूरो; £=पाउंड; ¥=येन",
        date="{day} {month} {year}",
        time="{h} बजे|{h} बजकर {m} मिनट",
        fraction="{0} बटा {1}",
        months="जनवरी फ़रवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर अक्टूबर नवंबर दिसंबर",
        scales="हज़ार=हज़ार; हजार=हजार; लाख=लाख; करोड़=करोड़; अरब=अरब",
        per="{} प्रति {}",
        abbreviations="डॉ.=डॉक्टर; प्रो.=प्रोफ़ेसर",
    ),
    "ar": Locale(
        words="point=فاصلة; dot=نقطة; minus=سالب; −=ناقص; to=إلى; and &=و; slash=على; +=زائد; ==يساوي; × *=في;"
        "÷=على; <=أصغر من; >=أكبر من; @=آت; ^=أس",
        units="%=بالمئة; °=درجة|درجات; °C °م=درجة مئوية|درجات مئوية; km كم=كيلومتر(ات); m=متر|أمتار;"
        "cm سم=سنتيمتر(ات); mm=مليمتر(ات); kg كغ كجم=كيلوغرام(ات); g=غرام(ات); l L=لتر(ات); ml mL=مليلتر(ات);"
        "h=ساعة|ساعات; min=دقيقة|دقائق; s=ثانية|ثوان; ²={} مربع(ة); ³={} مكعب(ة)",
        currencies="$ US$ USD=دولار(ات); € EUR=يورو; £=جنيه(ات); ¥=ين; SAR ر.س=ريال(ات); AED د.إ=درهم|دراهم",
        date="{day} {month} {year}",
        time="{h}|{h} و{m} دقيقة",
        fraction="{0} على {1}",
        months="يناير فبراير مارس أبريل مايو يونيو يوليو أغسطس سبتمبر أكتوبر نوفمبر ديسمبر",
        scales="ألف=ألف; مليون=مليون; مليار=مليار",
        per="{} في ال{}",
    ),
    "zh": Locale(
        words="point dot=点; minus=负; −=减; to=到; and &=和; slash=斜杠; +=加; ==等于; × *=乘; ÷=除以; <=小于;"
        ">=大于; ±=正负; ≈=约等于; @=艾特; mixed=又; power=的{}次方",
        units="%=百分之{}; ‰=千分之{}; °=度; °C=摄氏度; °F=华氏度; km=公里; m=米; cm=厘米; mm=毫米; kg=千克; g=克;"
        "mg=毫克; l L=升; ml mL=毫升; h=小时; min=分钟; s=秒; ms=毫秒; ²=平方{}; ³=立方{}",
        currencies="¥ CNY RMB=元; $ US$ USD=美元; HK$=港元; € EUR=欧元; £=英镑; JPY=日元; ₩=韩元",
        date="{year}年{month}月{day}日",
        time="{h}点|{h}点{m}分",
        fraction="{1}分之{0}",
        cardinal="cardinal",
        masculine="cardinal-alternate2",
        scales="万=万; 亿=亿; 万亿=万亿; 千万=千万; 百万=百万",
        per="{}每{}",
        space="",
    ),
    "ja": Locale(
        words="point=点; dot=ドット; minus −=マイナス; to=から; and &=アンド; slash=スラッシュ; +=プラス; ==イコール;"
        "× *=かける; ÷=割る; <=小なり; >=大なり; ±=プラスマイナス; @=アット; mixed=と; power=の{}乗",
        units="%=パーセント; ° °C=度; °F=華氏{}度; km=キロメートル; m=メートル; cm=センチメートル; mm=ミリメートル;"
        "kg=キログラム; g=グラム; mg=ミリグラム; l L=リットル; ml mL=ミリリットル; h=時間; min=分; s=秒;"
        "km/h=時速{}キロメートル; m/s=秒速{}メートル; GB=ギガバイト; MB=メガバイト; ²=平方{}; ³=立方{}",
        currencies="¥ JPY=円; $ US$ USD=ドル; € EUR=ユーロ; £=ポンド; ₩=ウォン",
        date="{year}年{month}月{day}日",
        time="{h}時|{h}時{m}分",
        fraction="{1}分の{0}",
        scales="万=万; 億=億; 兆=兆",
        per="{}毎{}",
        space="",
    ),
    "ko": Locale(
        words="point dot=점; minus −=마이너스; to=에서; and &=앤드; slash=슬래시; +=더하기; ==는; × *=곱하기;"
        "÷=나누기; @=골뱅이; mixed=과; power=의 {} 제곱",
        units="%=퍼센트; ° °C=도; °F=화씨 {} 도; km=킬로미터; m=미터; cm=센티미터; mm=밀리미터; kg=킬로그램; g=그램;"
        "mg=밀리그램; l L=리터; ml mL=밀리리터; min=분; s=초; km/h=시속 {} 킬로미터; GB=기가바이트; MB=메가바이트;"
        "²=제곱{}; ³=세제곱{}",
        currencies="₩ KRW=원; $ US$ USD=달러; € EUR=유로; £=파운드; ¥=엔",
        date="{year}년 {month}월 {day}일",
        time="{h} 시|{h} 시 {m} 분",
        fraction="{1}분의 {0}",
        cardinal="cardinal-sinokorean",
        scales="만=만; 억=억; 조=조",
        per="{} 매 {}",
    ),
}
