"""Vietnamese."""

from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule
from mlx_engines.g2p.text.spelling.speller import Speller

_LOCALE = Locale(
    words="point=phẩy; dot=chấm; minus=âm; −=trừ; to →=đến; ratio=␣; and &=và; slash=trên; +=cộng; ==bằng; × *=nhân;"
    "÷=chia; <=nhỏ hơn; >=lớn hơn; <= ≤=nhỏ hơn hoặc bằng; >= ≥=lớn hơn hoặc bằng; != ≠=khác; ±=cộng trừ;"
    "about=khoảng; ≈=xấp xỉ; @=a còng; №=số; ^=mũ; power-2=bình phương; √=căn; ∛=căn bậc ba của; ∞=vô cực; ∑=tổng;"
    "∫=tích phân; dash=gạch ngang; underscore=gạch dưới; web-slash=gạch chéo; colon=hai chấm",
    units="%=phần trăm; °=độ; °C ºC=độ xê; °F=độ ép; km=ki lô mét; m=mét; cm=xen ti mét; mm=mi li mét; ha=héc ta;"
    "kg=ki lô gam; g=gam; mg=mi li gam; l L=lít; ml mL=mi li lít; h=giờ; min ph=phút; s=giây; KB=ki lô bai;"
    "MB=mê ga bai; GB=gi ga bai; TB=tê ra bai; W w=oát; Wh=oát giờ; V v=vôn; A=am pe; Ah=am pe giờ; Hz=héc;"
    "cal=ca lo; ²={} vuông; ³={} khối",
    prefixes="ki␣lô␣ mê␣ga␣ gi␣ga␣ tê␣ra␣ mi␣li␣ mi␣crô␣ na␣nô␣",
    currencies="₫ đ VND VNĐ=đồng; $ US$ USD=đô la/xu; € EUR=ơ rô; £ GBP=bảng; ¥ JPY=yên; ₽=rúp; ₹=ru pi; ₩ KRW=won",
    date="ngày {day} tháng {month}|ngày {day} tháng {month} năm {year}",
    time="{h} giờ|{h} giờ {m} phút|{h} giờ {m} phút {seconds}",
    fraction="{0} phần {1}",
    rating="{0} trên {1}",
    decimal=",",
    scales="nghìn k=nghìn; triệu tr=triệu; tỷ=tỷ",
    per="{} trên {}",
    abbreviations="TP.HCM TP.␣HCM=thành phố Hồ Chí Minh; TP. Tp.=thành phố; TS.=tiến sĩ; ThS.=thạc sĩ;"
    "PGS.=phó giáo sư; GS.=giáo sư; BS.=bác sĩ; v.v.=vân vân; SĐT=số điện thoại",
    cues=Cues(
        dialling="gọi|số điện thoại|SĐT|hotline|tổng đài|đường dây nóng",
        codes="mã|OTP|PIN|mật khẩu|CCCD|CMND",
        references="số|tài khoản|đơn hàng|hóa đơn",
        fillers="là|số|của|bạn|tôi|xác nhận|xác thực|bưu chính|bưu điện|ngay|đến|tới|cho|cấp cứu|cứu hỏa",
        copulas="là",
        quantity="dân số|tổng|doanh số|số lượng|số tiền|số dư",
        counted=r" (?:người|đồng|cái|chiếc|con|lần|lượt|dân|hộ|năm|ngày|tấn|điểm|học sinh|khách)\b",
        phone=r"(?!)",
        duration="dài|kéo dài|mất|thời lượng|thành tích|kỷ lục",
        clock="lúc|vào",
        ratio=r"tỷ lệ|tỉ lệ|tỷ số|tỉ số",
        rating=r"điểm|đánh giá|sao\b|trang|bước",
        date="ngày|mùng|hôm|sáng|chiều|tối|đêm|nay|qua|từ|đến|lễ",
        numbered="thế kỷ|thế kỉ|chương|phần|mục|khoản|điều|đoạn|khóa|khoá|tập|quý|thứ|số|hồi|cấp|loại|đại hội",
    ),
)


class Vietnamese(Speller):
    locale = _LOCALE
    pads_clock = False
    common_fractions = "1/4=một phần tư; 2/4=hai phần tư; 3/4=ba phần tư"

    def first_rules(self) -> list[Rule]:
        return [
            Rule(r"(?<=[Tt]háng )(\d\d?)/(\d{4})(?!\d)", lambda m: f"{self.month(int(m[1]))} năm {self.year(m[2])}"),
            Rule(r"(?<=[Tt]h(?:ứ|áng) )(?:0?4(?![.,/]?\d)|IV\b)", "tư", "[4V]"),
            Rule(r"\bQ\.(?= ?\d)", "quận", DIGIT, "Q"),
            Rule(r"(?<=[Tt]hứ )(?:1(?![.,]?\d)|I\b)", "nhất", "[1I]"),
            Rule(r"(?<=(?:[Nn]gày|[Tt]háng) )0(\d)(?![./-]?\d)", lambda m: self.cardinal(int(m[1]))),
        ]

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}(?<h>[01]?\d|2[0-4])(?: ?h ?|g)(?<m>[0-5]\d)(?:p|ph|min)?{END}(?: phút)?",
                lambda m: self.time(int(m["h"]), int(m["m"])),
            ),
            Rule(
                rf"{START}{NUMBER_START}(?<m>\d\d?)p(?:(?<s>\d\d?)s)?{END}",
                lambda m: self.duration(0, int(m["m"]), str(int(m["s"] or 0))),
                DIGIT,
                r"\dp",
            ),
            Rule(rf"{START}{NUMBER_START}(?<n>\d{{1,3}})tr(?<rest>\d{{1,3}}){END}", self._millions, DIGIT, r"\dtr"),
        ]

    def late_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}(?<n>{self.number_pattern})(?<scale>k|tr){END}",
                lambda m: f"{self.number(m['n'])} {self.scales[m['scale']]}",
            )
        ]

    def last_rules(self) -> list[Rule]:
        return [Rule(rf"(?<=\ufffc )(?i:vn[dđ]){END}", "đồng", "(?i)vn[dđ]")]

    def month(self, month: int) -> str:
        return "tư" if month == 4 else self.cardinal(month)

    def date(self, year: str, month: int, day: int, before: str) -> str:
        words = super().date(year, month, day, before)
        return words.removeprefix("ngày ") if before.lower().endswith(("ngày ", "mùng ")) else words

    def _millions(self, match: Match) -> str:
        """1tr2 is 1.2 million."""
        return self.cardinal(int(match["n"]) * 10**6 + int(match["rest"].ljust(6, "0")))
