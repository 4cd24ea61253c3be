<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. The publishers, companies and figures are made up. -->
<rss version="2.0">
<channel>
  <title>Grid Notes</title>
  <item>
    <title>A heat pump tariff at 11p a unit</title>
    <link>https://gridnotes.example/night-tariff</link>
    <pubDate>Sun, 03 Jan 2027 08:00:00 +0000</pubDate>
    <description>Brightwatt now charges 11p a kWh for eight hours a day and 38p from 16:00 to 19:00, against a flat 25p. In its own pilot of 900 homes, those that heated in advance saved £310 a year. One in six paid more.</description>
  </item>
  <item>
    <title>Thick walls as a battery</title>
    <link>https://gridnotes.example/thermal-mass</link>
    <pubDate>Tue, 29 Dec 2026 08:00:00 +0000</pubDate>
    <description>A university study of 12 stone cottages found that they cooled by only 0.7°C in three hours with the heating off. Timber-frame houses lost 2.1°C. The authors want grid operators to pay for that delay.</description>
  </item>
  <item>
    <title>Heat by subscription</title>
    <link>https://gridnotes.example/rental</link>
    <pubDate>Sun, 27 Dec 2026 08:00:00 +0000</pubDate>
    <description>Hearthly rents out heat pumps at £59 a month with servicing, on a ten-year contract. It has 2,300 customers and pays local installers a fixed £1,400 a job.</description>
  </item>
</channel>
</rss>
