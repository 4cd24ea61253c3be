<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. The publishers, companies and figures are made up. -->
<rss version="2.0">
<channel>
  <title>제과 신문</title>
  <item>
    <title>수입 버터 도매가 석 달 새 18% 올라</title>
    <link>https://jegwa.example/butter</link>
    <pubDate>Sun, 03 Jan 2027 08:00:00 +0000</pubDate>
    <description>수입 버터 도매가가 10월 1kg당 1만 4,000원에서 1월 1만 6,500원으로 올랐다. 유통사 한결푸드는 1월 15일까지 6개월 고정가 계약을 1kg당 1만 5,800원에 받는다. 최소 주문은 월 60kg이다.</description>
  </item>
  <item>
    <title>소상공인 시간대별 전기 요금 2월 시행</title>
    <link>https://jegwa.example/power</link>
    <pubDate>Sat, 02 Jan 2027 08:00:00 +0000</pubDate>
    <description>2월부터 소상공인도 시간대별 요금제를 고를 수 있다. 밤 10시부터 아침 8시까지는 kWh당 92원, 오후 4시부터 7시까지는 231원이다. 지금 단일 요금은 158원이며, 한번 바꾸면 1년 동안 되돌릴 수 없다.</description>
  </item>
  <item>
    <title>예약 판매로 폐기율 절반</title>
    <link>https://jegwa.example/waste</link>
    <pubDate>Wed, 30 Dec 2026 08:00:00 +0000</pubDate>
    <description>동네 빵집 46곳을 조사한 결과, 전날 예약을 받은 가게의 폐기율은 11%에서 5%로 줄었다. 마감 할인 앱만 쓴 가게는 폐기율이 7%였지만 정가 매출이 4% 감소했다. 조사는 제과상인회가 했다.</description>
  </item>
  <item>
    <title>빵집 다섯 곳이 반죽 공장을 함께 쓴다</title>
    <link>https://jegwa.example/shared</link>
    <pubDate>Tue, 29 Dec 2026 08:00:00 +0000</pubDate>
    <description>대전의 빵집 다섯 곳이 공동 작업장에서 냉동 생지를 만든다. 가게마다 새벽 노동이 하루 2시간 줄었고, 분담금은 월 70만 원이다. 맛이 비슷해졌다는 손님 불만도 나왔다.</description>
  </item>
  <item>
    <title>케이크 장식 대회 수상작</title>
    <link>https://jegwa.example/contest</link>
    <pubDate>Sat, 26 Dec 2026 08:00:00 +0000</pubDate>
    <description>올해 케이크 장식 대회 대상은 한옥을 본뜬 작품이 받았다.</description>
  </item>
</channel>
</rss>
