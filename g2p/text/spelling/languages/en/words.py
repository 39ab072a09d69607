"""English's words for symbols, measures, money and abbreviations, and its cues."""

from mlx_engines.g2p.text.spelling.locale import Cues, Locale

_CUES = Cues(
    dialling=r"(?:call|dial|text|ring|phone)(?:s|ed|led|ing|ling)?(?<!phones)(?<!the phone)(?! is| was)|phone number"
    r"|text (?-i:[A-Z]+) to|telephone|tel|fax|hotline|helpline",
    codes=r"\w*code|PIN|OTP|password|combination|zip|CVV|SSN|extension|ext|ending(?: in| with)|(?:card|account) ending"
    r"|last four(?: digits)?",
    references=r"number|no|ID|order|account|ticket|invoice|reference|confirmation|tracking|serial|case|card|passport"
    r"|booking|ISBN|badge|box",
    fillers="is|was|are|number|no|code|me|us|him|her|them|at|on|now|to|be|still",
    copulas="is|was",
    after_code=r"(?<!Porsche |the |a )911\b(?! of)|(?:911|999|112) (?:call|operator|dispatch|emergenc)",
    counted=r" (?:(?!(?:was|has|its|this|his|thus|plus|versus|does|goes|always|perhaps)\b)\p{Ll}{2,}(?<![su])s"
    r"|people|men|women|children|feet)\b",
    phone=r"1?[2-9]\d\d[2-9]\d{6}",
    quantity=r"population|total|sum\b|equals|answer|result|value|count\b|exactly",
    duration=r"movie|film|video|song|track\b|episode|podcast|recording|duration"
    r"|last(?:s|ed|ing)\b|took\b|run ?time|length"
    r"|laps?\b|pace\b|record\b|elapsed|marathon|long\b|timestamp|skip|rewind"
    r"|(?:finish|complet|clock)\w* (?:\w+ ){0,3}in\b|time of\b|ran\b|runs\b",
    clock=r"at|by|until|till|from|(?<!skip )to|before|after|around|since|it's|it is|time is|time was|\w+day|the"
    r"|starts?|begins?|ends?",
    ratio=r"ratio\b|gradient|dilut|scale\b|odds",
    rating=r"rat(?:ed?|es|ings?)\b|scor|stars?\b|review|giv(?:e|es|ing) it|gave|grade|got\b|solid|marks\b|points|pain"
    r"|page|step|slide",
    date=r"on|due|until|since|dated?|deadline(?: is)?|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri",
    numbered=r"Acts?|Annex|Appendix|Articles?|Books?|Adventure|Lecture|Lesson|Sonnet|Stave|Bowl|Canto|Chapters?|Class|Division|Episode"
    r"|Figure|Grade|Level"
    r"|Mark|Mk\.?|Parts?|Phase|Plate|Psalm|Round|Scene|Schedule|Section|Series|Stage|Table|Tier|Title|Type|Vol\.|Volumes?"
    r"|War|(?:Chapter|Part|Book|Act|Volume|War)s [IVX]+ (?:and|to)",
    rulers="King|Pope|Emperor|Tsar|Czar|Sultan|Pharaoh|Prince|Duke|Kaiser|Shah|Abdullah|Afonso|Albert|Alexander|Alfonso"
    "|Amenhotep|Antiochus|Artaxerxes|Baldwin|Basil|Benedict|Boniface|Carlos|Casimir|Charles|Christian|Clement|Conrad"
    "|Constantine|Cyrus|Darius|David|Edward|Felipe|Ferdinand|Francis|Frederick|Friedrich|George|Gregory|Gustav|Haakon"
    "|Harald|Harold|Hassan|Henri|Henry|Innocent|Ivan|James|John|Joseph|Julius|Justinian|Leo|Leopold|Louis|Ludwig"
    "|Luis|Juan|Manuel|Sancho|Philippe"
    "|Maximilian|Mehmed|Michael|Mohammed|Moctezuma|Murad|Napoleon|Nebuchadnezzar|Nicholas|Olaf|Otto|Paul|Pedro|Peter"
    "|Philip|Pius|Ptolemy|Rama|Ramesses|Rameses|Ramses|Richard|Robert|Rudolf|Sargon|Selim|Seti|Sigismund|Sixtus|Stephen"
    "|Suleiman|Theodosius|Thomas|Thutmose|Urban|Wilhelm|William|Xerxes",
    queens="Queen|Empress|Catherine|Cleopatra|Elizabeth|Isabella|Margrethe|Mary",
)

LOCALE = Locale(
    words="point=point; dot=dot; minus −=minus; to ratio=to; and last with &=and; slash=slash; +=plus; = ===equals;"
    "× * ⋅=times; ÷=divided by; <=less than; >=greater than; <= ≤=less than or equal to;"
    ">= ≥=greater than or equal to; != ≠=not equal to; ≈=approximately; about=about; ±=plus or minus; @=at;"
    "§=section; ¶=paragraph; №=number; ©=copyright; → -> ⇒ ➜ ➔ =>=to; &&=and; ∞=infinity; √=the square root of;"
    "∛=the cube root of; ∑=the sum of; ∏=the product of; ∫=the integral of; ∂=partial; ∈=in; ^=to the power of;"
    "power-2=squared; power-3=cubed; dash=dash; underscore=underscore; colon=colon; by=by; per-mo=month; per-wk=week;"
    "∪=union; ∩=intersection; ∉=not in; ⊂ ⊆=a subset of; ≫=much greater than; ≪=much less than;"
    "backslash=backslash; tilde=tilde; factorial=factorial; modulo=mod; per-d=day; per-s²=second squared",
    units="%=percent; ‰=per mille; ° º=degree(s); °C ºC °␣C=degree(s) Celsius; °F ºF °␣F=degree(s) Fahrenheit;"
    "K=kelvin; km=kilometer(s); m=meter(s); cm=centimeter(s); mm=millimeter(s); mi=mile(s); yd yds=yard(s);"
    "ft=foot|feet; in=inch(es); sq␣ft sq.␣ft sqft=square foot|square feet; sq␣mi=square mile(s);"
    "sq␣km=square kilometer(s); sq␣m sqm=square meter(s); cu␣ft=cubic foot|cubic feet; ha=hectare(s);"
    "kg kgs=kilogram(s); g gm gms=gram(s); mg=milligram(s); mcg=microgram(s);"
    "lb lbs=pound(s); oz=ounce(s); L l=liter(s);"
    "ml mL=milliliter(s); dL dl=deciliter(s); gal=gallon(s); pt.=pint(s);"
    " qt=quart(s); fl␣oz fl.␣oz=fluid ounce(s);"
    "tsp tsps=teaspoon(s); tbsp tbs tbsps=tablespoon(s); pkg pkgs=package(s); doz=dozen; lg lge=large; med=medium;"
    "bbl=barrel(s); sq␣in sq.␣in=square inch(es);"
    "cl cL=centiliter(s); cu␣mi=cubic mile(s); cu␣in=cubic inch(es); cfs=cubic foot per second|cubic feet per second;"
    "mya=million years ago; nmi=nautical mile(s); pcs=piece(s); mol=mole(s); atm=atmosphere(s);"
    "pct=percent; bps=basis point(s); kt kts=knot(s); cc=C C; inHg=inch(es) of mercury; sq-ft=square foot|square feet;"
    "BR=bedroom(s); y/o=year(s) old;"
    " h hr hrs=hour(s);"
    "min mins=minute(s); s sec secs=second(s); wk wks=week(s); mo mos=month(s); yr yrs=year(s); pts=point(s);"
    "mph=mile(s) per hour; kph kmh=kilometer(s) per hour; mpg=mile(s) per gallon; rpm=revolution(s) per minute;"
    "fps=frame(s) per second; bpm=beat(s) per minute; ppm=part(s) per million; dpi=dot(s) per inch; Hz=hertz;"
    "dB=decibel(s); px=pixel(s); MP=megapixel(s); kB KB=kilobyte(s); MB=megabyte(s); GB=gigabyte(s); TB=terabyte(s);"
    "PB=petabyte(s); KiB=kibibyte(s); MiB=mebibyte(s); GiB=gibibyte(s); kbps=kilobit(s) per second;"
    "Mbps Mb/s Mbit/s=megabit(s) per second; Gbps Gb/s Gbit/s=gigabit(s) per second;"
    "W w=watt(s); Wh=watt hour(s); V v=volt(s); A=amp(s);"
    "Ah=amp hour(s); Ω=ohm(s); N=newton(s); Nm=newton meter(s); kJ=kilojoule(s); MJ=megajoule(s); cal=calorie(s);"
    "Pa=pascal(s); hPa=hectopascal(s); mmHg=millimeter(s) of mercury; mmol=millimole(s);"
    "psi=pound(s) per square inch; hp=horsepower; ¢=cent(s); ²=square {}; ³=cubic {}",
    prefixes="kilo mega giga tera milli micro nano",
    currencies="$=dollar(s)/cent(s); US$ $US USD=US dollar(s)/cent(s); C$ CA$ CAD=Canadian dollar(s)/cent(s);"
    "A$ AU$ $A AUD=Australian dollar(s)/cent(s); NZ$ $NZ NZD=New Zealand dollar(s)/cent(s);"
    "HK$ HKD=Hong Kong dollar(s)/cent(s); S$ SGD=Singapore dollar(s)/cent(s); € EUR=euro(s)/cent(s);"
    "£ GBP=pound(s)/penny|pence; ¥ JPY=yen; CNY RMB=yuan; ₹ ₨ INR Rs Rs.=rupee(s)/paisa|paise; ₩ KRW=won; ¢=cent(s);"
    "CHF=Swiss franc(s); R$ BRL=real|reais; ₽=ruble(s); ₪=shekel(s); ₱ MXN=peso(s); ₴=hryvnia(s); ₿ BTC=bitcoin",
    date="",
    time="",
    fraction="{0} over {1}",
    rating="{0} out of {1}",
    months="January February March April May June July August September October November December",
    weekdays="Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    scales="thousand k K=thousand; million m M mn mln MM=million; billion b B bn bln=billion;"
    "trillion T tn trn trln=trillion;"
    "lakh=lakh; crore=crore",
    per="{} per {}",
    abbreviations="Mr. Mr mr. MR.=Mister; Mrs. Mrs mrs. MRS.=Missus; Ms. Ms=Miz; Prof. Prof prof. PROF.=Professor;"
    "Capt. Capt=Captain; Lt. Lt=Lieutenant; Sgt. Sgt=Sergeant; Col.=Colonel; Gen.=General; Gov.=Governor; Sen.=Senator;"
    "Rep.=Representative; Rev.=Reverend; Hon.=Honorable; Pres.=President; Adm.=Admiral; Maj.=Major; Cmdr.=Commander;"
    "Cpl.=Corporal; Pvt.=Private; Det.=Detective; Insp.=Inspector; Supt.=Superintendent; Asst.=Assistant;"
    "Mt. Mt=Mount; Ft.=Fort; Jr. Jr=Junior; Sr.=Senior; Esq.=Esquire; Ph.D. PhD=P H D; Inc. INC.=Incorporated;"
    "Ltd. Ltd LTD.=Limited; Corp.=Corporation; Co.=Company; co.=company; Bros.=Brothers; Dept. dept.=department;"
    "govt.=government; Assn.=Association; Univ.=University; Ave. Ave=Avenue; Blvd. Blvd=Boulevard; Rd. Rd=Road;"
    "Ln.=Lane; Hwy. Hwy=Highway; Apt.=Apartment; Bldg.=Building; etc. etc ETC.=et cetera;"
    "e.g. E.g. e.g=for example; i.e. I.e. i.e=that is; vs. vs Vs. VS.=versus; cf.=compare;"
    "approx. Approx. approx=approximately; misc.=miscellaneous; incl.=including; excl.=excluding; esp.=especially;"
    "avg. Avg.=average; appt.=appointment; qty. Qty.=quantity; et␣al.=and others; w/o=without; w/=with;"
    "Messrs. Messrs=Messers; Mlle. Mlle=Mademoiselle; Mme. Mme=Madame; Wm.=William; Geo.=George; Thos.=Thomas;"
    "Atty.=Attorney; Hosp.=Hospital; bday=birthday; abt=about; pls plz=please; thx=thanks;"
    "Chas.=Charles; viz.=namely; &c.=et cetera; b/c=because; c/o=care of; mtg Mtg mtg. Mtg.=meeting;"
    "K-12=K through twelve; WWI WW1=World War one;"
    "WWII WW2=World War two; 24/7/365=twenty-four seven, three sixty-five; .NET=dot net; ASP.NET=A.S.P dot net;"
    "M-F M–F=Monday to Friday; YoY y/y=year over year;"
    "MoM=month over month; QoQ q/q=quarter over quarter;"
    "med-high=medium-high; med-low=medium-low;"
    "ie,=that is,; eg, eg.=for example,; his/her=his or her; he/she s/he=he or she; him/her=him or her;"
    "and/or=and or; N/A n/a=not applicable; 24/7=twenty-four seven; 9/11=nine eleven; 50/50=fifty-fifty;"
    "20/20=twenty-twenty; 401k 401(k)=four oh one K; C#=C sharp; F#=F sharp; Tue. Tues.=Tuesday;"
    "Thu. Thur. Thurs.=Thursday; Mon.=Monday; Wed.=Wednesday; Fri.=Friday; Jan.=January; Feb.=February; Apr.=April;"
    "Aug.=August; Sep. Sept.=September; Oct.=October; Nov.=November; Dec.=December",
    cues=_CUES,
)
