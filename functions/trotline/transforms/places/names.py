"""What people call countries and regions, where ISO 3166 has another name. The first name given is the one shown."""

COUNTRIES = """
US United States, USA, United States America, Estados Unidos, EEUU, États-Unis, Vereinigte Staaten
GB United Kingdom, UK, Great Britain, Britain, Royaume-Uni, Reino Unido, Großbritannien, Vereinigtes Königreich
DE Germany, Deutschland, Allemagne, Alemania, Alemanha, Germania, Duitsland, Niemcy; AT Austria, Österreich, Autriche
FR France, Frankreich, Francia; ES Spain, España, Spanien, Espagne; IT Italy, Italia, Italien, Italie
CH Switzerland, Schweiz, Suisse, Svizzera, Suiza; BE Belgium, België, Belgique, Belgien; LU Luxembourg, Luxemburg
NL Netherlands, Nederland, Holland, Niederlande, Pays-Bas, Países Bajos; PL Poland, Polska, Polen, Pologne
SE Sweden, Sverige, Schweden; NO Norway, Norge; DK Denmark, Danmark, Dänemark; FI Finland, Suomi; IS Iceland
CZ Czechia, Czech Republic, Česko, Česká republika; SK Slovakia, Slovensko; HU Hungary, Magyarország
HR Croatia, Hrvatska; RS Serbia, Srbija; SI Slovenia, Slovenija; EE Estonia, Eesti; LV Latvia, Latvija
LT Lithuania, Lietuva; GR Greece, Ελλάδα, Hellas; IE Ireland, Republic of Ireland, Éire, Irland; TR Türkiye, Turkey
RU Russia, Россия; UA Ukraine, Україна; MK North Macedonia, Macedonia; BA Bosnia and Herzegovina, Bosnia; XK Kosovo
BR Brazil, Brasil; MX Mexico, Mexique, Mexiko; CA Canada, Kanada; JP Japan, 日本; CN China, 中国, PRC, Mainland China
KR South Korea, Korea, Republic of Korea, 대한민국; TW Taiwan, 台灣; HK Hong Kong, Hong Kong SAR; MO Macao, Macau
AE United Arab Emirates, UAE; SA Saudi Arabia, KSA; MA Morocco, Maroc; TN Tunisia, Tunisie; MM Myanmar, Burma
CI Côte d'Ivoire, Ivory Coast; CV Cabo Verde, Cape Verde; SZ Eswatini, Swaziland; BN Brunei; PS Palestine
CD Democratic Republic of the Congo, DRC, DR Congo; VA Vatican City; FM Micronesia; FK Falkland Islands
VG British Virgin Islands; VI US Virgin Islands; MF Saint Martin; SX Sint Maarten; TL Timor-Leste, East Timor
"""

REGIONS = """
US-DC District of Columbia; US-CA California, Calif; US-MA Massachusetts, Mass; US-NY New York, New York State
US-WA Washington, Washington State; CA-QC Quebec, PQ; CA-PE Prince Edward Island, PEI
CA-NL Newfoundland and Labrador, Newfoundland; GB-WLS Wales; DE-BY Bavaria; DE-HE Hesse; DE-SN Saxony
DE-NW North Rhine-Westphalia, NRW; DE-NI Lower Saxony; DE-RP Rhineland-Palatinate; DE-TH Thuringia; DE-ST Saxony-Anhalt
AT-9 Vienna; AT-6 Styria; AT-7 Tyrol; AT-4 Upper Austria; AT-3 Lower Austria; AT-2 Carinthia
CH-GE Geneva; CH-ZH Zurich; CH-BE Bern; CH-LU Lucerne; BE-VLG Flanders, Flemish Region; BE-WAL Wallonia
BE-BRU Brussels, Brussels Region, Brussels-Capital; NL-NH North Holland; NL-ZH South Holland; NL-NB North Brabant
ES-CT Catalonia, Cataluña; ES-AN Andalusia; ES-PV Basque Country; ES-MD Madrid, Community of Madrid, Comunidad de Madrid
ES-VC Valencian Community, Comunidad Valenciana; ES-IB Balearic Islands; ES-CN Canary Islands; PT-11 Lisbon
IT-25 Lombardy; IT-21 Piedmont; IT-52 Tuscany; IT-82 Sicily; IT-88 Sardinia; IT-75 Apulia; IT-62 Lazio, Latium
FR-BRE Brittany; FR-NOR Normandy; PL-14 Masovian Voivodeship, Masovia, Mazovia; PL-12 Lesser Poland Voivodeship
PL-02 Lower Silesian Voivodeship, Lower Silesia; PL-22 Pomeranian Voivodeship; PL-24 Silesian Voivodeship, Silesia
PL-30 Greater Poland Voivodeship; DK-84 Capital Region of Denmark, Capital Region; CZ-10 Prague; RO-B Bucharest
MX-CMX Mexico City, CDMX, DF; MX-MEX State of Mexico, Estado de México; MX-NLE Nuevo León, NL; MX-COA Coahuila
MX-VER Veracruz; MX-MIC Michoacán; MX-BCN Baja California, BC; IN-TS Telangana, TG; IN-OD Odisha, Orissa
IN-DL Delhi, NCR, Delhi NCR; AE-DU Dubai; AE-AZ Abu Dhabi; AE-SH Sharjah; KR-11 Seoul; KR-41 Gyeonggi
PH-00 Metro Manila, NCR; IL-TA Tel Aviv; TH-10 Bangkok; ID-JK Jakarta; SA-01 Riyadh; EG-C Cairo; ZA-KZN KwaZulu-Natal
"""

AREAS = """
EMEA; APAC; APJ; APJC; JAPAC; LATAM; AMER, AMERS; NAMER; NORAM; MENA; DACH; ANZ; CEE; UK&I, UKI; Benelux; EEA
Europe, Europa; European Union, EU; Americas; North America, NA; South America; Latin America; Central America
Asia; Asia Pacific; Southeast Asia, South East Asia; Africa; Middle East; Oceania; Caribbean; Nordics; Scandinavia
Baltics; Iberia; Western Europe; Eastern Europe; Central Europe; Northern Europe; Southern Europe; Greater China
Bay Area; Silicon Valley; East Coast; West Coast; Midwest; Northeast; Southeast; Southwest; Northwest; Mid-Atlantic
Pacific Northwest; New England; East; West; North; South; Central; Midlands; North East; North West; South East
South West; Southern California; Northern California
"""
"""Areas that are no ISO region."""

SHORT_CITIES = {"NYC": "New York", "SF": "San Francisco", "LA": "Los Angeles", "SLC": "Salt Lake City",
                "CDMX": "Mexico City", "ATL": "Atlanta", "DFW": "Dallas-Fort Worth"}  # fmt: skip

CODED = ("US", "CA", "AU")
"""Countries whose regions are written as codes with no country beside them."""

FAMILIAR = (*CODED, "GB", "DE", "AT", "CH", "NL", "BE", "FR", "ES", "IT", "PL", "IN", "CN", "JP", "MX", "BR", "ZA")
"""Countries whose first-level regions are known well enough to stand alone."""

TOWNLESS = frozenset({"VA", "MS", "NC", "KY", "SC", "MO", "YT", "NU"})
"""Very small countries and territories whose code is also a state's or a province's."""

FEW_TOWNS = TOWNLESS | {"AL", "AZ", "GA", "LA", "MA", "MD", "ME", "MN", "MT", "NE", "PA", "SD", "TN"}
"""Countries that share a code with a US state, and whose main towns are all in the table of cities."""
