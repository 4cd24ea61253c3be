<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. The publishers, companies and figures are made up. -->
<rss version="2.0">
<channel>
  <title>The Installer</title>
  <item>
    <title>Varma cuts its 8 kW propane heat pump to £3,450</title>
    <link>https://installer.example/varma-price</link>
    <pubDate>Sun, 03 Jan 2027 08:00:00 +0000</pubDate>
    <description>Varma lowered the trade price of its R290 8 kW unit from £3,990 to £3,450 on 2 January. It reaches a flow of 70°C, so old radiators can stay. Delivery takes six weeks, and the warranty falls from seven years to five.</description>
  </item>
  <item>
    <title>Field trial: 140 stone houses, one winter</title>
    <link>https://installer.example/stone-trial</link>
    <pubDate>Sat, 02 Jan 2027 08:00:00 +0000</pubDate>
    <description>The Northern Housing Lab measured a median seasonal efficiency of 3.1 in 140 houses built before 1919. Those run at a flow of 45°C reached 3.6, those at 60°C only 2.5. A third of the units were more than 40% too large.</description>
  </item>
  <item>
    <title>Grant to need a room-by-room survey from April</title>
    <link>https://installer.example/grant</link>
    <pubDate>Wed, 30 Dec 2026 08:00:00 +0000</pubDate>
    <description>From 1 April 2027 the £7,500 boiler grant is paid only with a room-by-room heat loss survey. Installers say that a survey takes three hours and costs about £280. Applications filed by 31 March follow the old rules.</description>
  </item>
  <item>
    <title>Van of the year</title>
    <link>https://installer.example/van</link>
    <pubDate>Mon, 28 Dec 2026 08:00:00 +0000</pubDate>
    <description>Readers chose the Corvo Cargo as their van of the year, for its low loading floor.</description>
  </item>
  <item>
    <title>Grant budget runs out</title>
    <link>https://installer.example/old-grant</link>
    <pubDate>Wed, 20 May 2026 08:00:00 +0000</pubDate>
    <description>The grant budget for the spring quarter was used up in May 2026.</description>
  </item>
</channel>
</rss>
