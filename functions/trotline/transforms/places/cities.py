"""Where cities are, by ISO 3166 code.

The table settles ambiguities and finds lists; it never adds a part that the text lacks.
Model-written. It is fullest where a code is shared (CA, DE, IN, IL, CO, WA), and a name must be listed under each
side of a shared code that has such a town, or the ambiguity goes unseen.
"""

CITIES = """
US-CA Los Angeles, San Francisco, South San Francisco, San Diego, San Jose, Sacramento, Oakland, Fresno, Long Beach
US-CA Bakersfield, Anaheim, Santa Ana, Riverside, Stockton, Irvine, Chula Vista, Fremont, San Bernardino, Modesto
US-CA Fontana, Oxnard, Glendale, Huntington Beach, Santa Clarita, Oceanside, Rancho Cucamonga, Santa Rosa, Ontario
US-CA Corona, Lancaster, Palmdale, Salinas, Hayward, Pomona, Escondido, Sunnyvale, Torrance, Pasadena, Orange, Fullerton
US-CA Thousand Oaks, Visalia, Roseville, Concord, Simi Valley, Santa Clara, Vallejo, Berkeley, Carlsbad, Costa Mesa
US-CA Temecula, Richmond, Ventura, Burbank, San Mateo, Daly City, Santa Monica, Santa Barbara, Santa Cruz, Palo Alto
US-CA Mountain View, Menlo Park, Redwood City, Cupertino, Milpitas, Pleasanton, Livermore, San Ramon, Walnut Creek
US-CA Foster City, San Bruno, San Carlos, Burlingame, Emeryville, Alameda, Los Gatos, Los Altos, Campbell, Culver City
US-CA El Segundo, Hawthorne, Newport Beach, Beverly Hills, Hollywood, West Hollywood, Folsom, Davis, Napa, San Rafael
US-CA San Luis Obispo, Monterey, Palm Springs, Redding, Chico, Tracy, Goleta, La Jolla, Dublin, Newark, Brisbane
US-CA Windsor
US-WA Seattle, Spokane, Tacoma, Vancouver, Bellevue, Kent, Everett, Renton, Redmond, Kirkland, Bothell, Olympia, Yakima
US-WA Bellingham, Federal Way, Kennewick, Richland, Pasco, Auburn, Issaquah, Lynnwood, Tukwila, Bremerton, Puyallup
US-DE Wilmington, Dover, Newark, Middletown, Smyrna, Milford, Seaford, Georgetown, New Castle, Lewes, Bear
US-IN Indianapolis, Fort Wayne, Evansville, South Bend, Carmel, Fishers, Bloomington, Hammond, Gary, Lafayette, Muncie
US-IN West Lafayette, Terre Haute, Kokomo, Noblesville, Greenwood, Elkhart, Columbus, Plainfield, Warsaw, Salem
US-IL Chicago, Aurora, Naperville, Joliet, Rockford, Springfield, Elgin, Peoria, Champaign, Urbana, Evanston, Schaumburg
US-IL Bloomington, Decatur, Deerfield, Northbrook, Oak Brook, Des Plaines, Skokie, Downers Grove, Lake Forest, Moline
US-CO Denver, Colorado Springs, Aurora, Fort Collins, Lakewood, Thornton, Arvada, Westminster, Pueblo, Boulder, Greeley
US-CO Centennial, Longmont, Loveland, Broomfield, Littleton, Englewood, Golden, Louisville, Greenwood Village, Aspen
US-AR Little Rock, Fayetteville, Fort Smith, Springdale, Jonesboro, Rogers, Conway, Bentonville
US-ID Boise, Meridian, Nampa, Idaho Falls, Pocatello, Coeur d'Alene, Twin Falls, Moscow
US-NY New York, New York City, Brooklyn, Manhattan, Queens, Bronx, Buffalo, Rochester, Albany, Syracuse, Yonkers, Ithaca
US-NY White Plains; US-DC Washington; US-MA Boston, Cambridge, Worcester, Waltham, Somerville, Burlington, Springfield
US-TX Houston, San Antonio, Dallas, Austin, Fort Worth, Dallas-Fort Worth, El Paso, Arlington, Plano, Irving, Frisco
US-GA Atlanta, Savannah, Augusta, Columbus, Macon, Athens, Alpharetta, Marietta, Sandy Springs, Roswell, Duluth
US-GA Norcross; US-UT West Jordan, South Jordan
US-FL Miami, Tampa, Orlando, Jacksonville, Fort Lauderdale, St Petersburg, Tallahassee; US-AZ Phoenix, Tucson, Tempe
US-AZ Scottsdale, Mesa, Chandler; US-PA Philadelphia, Pittsburgh; US-OH Columbus, Cleveland, Cincinnati, Dayton, Toledo
US-NC Charlotte, Raleigh, Durham, Winston-Salem; US-TN Nashville, Memphis, Knoxville; US-MI Detroit, Ann Arbor
US-OR Portland, Salem, Eugene; US-NV Las Vegas, Reno; US-MD Baltimore, Bethesda; US-WI Milwaukee, Madison
US-MN Minneapolis, St Paul; US-MO St Louis, Kansas City; US-UT Salt Lake City, Provo, Lehi; US-NE Omaha, Lincoln
US-LA New Orleans, Baton Rouge, Shreveport, Lafayette, Lake Charles, Metairie, Alexandria; US-OK Oklahoma City, Tulsa
US-VA Richmond, Arlington, Reston, McLean, Alexandria, Norfolk; US-NJ Newark, Jersey City, Princeton, Hoboken
US-KY Louisville, Lexington; US-NM Albuquerque, Santa Fe; US-HI Honolulu; US-AK Anchorage; US-AL Birmingham, Huntsville
US-CT Hartford, Stamford, New Haven; US-RI Providence; US-SC Charleston, Columbia; US-IA Des Moines; US-NH Manchester
CA-ON Toronto, Ottawa, Mississauga, Brampton, Hamilton, London, Markham, Vaughan, Kitchener, Waterloo, Windsor, Oakville
CA-ON Burlington, Richmond Hill, Oshawa, Barrie, Guelph, Cambridge, Kingston, Sudbury, Thunder Bay, Kanata, Concord
CA-QC Montreal, Quebec City, Laval, Gatineau, Sherbrooke, Longueuil; CA-AB Calgary, Edmonton, Red Deer, Lethbridge
CA-BC Vancouver, Surrey, Burnaby, Richmond, Victoria, Kelowna, Abbotsford, Kamloops; CA-MB Winnipeg; CA-NS Halifax
CA-SK Saskatoon, Regina, Moose Jaw; CA-NB Moncton, Fredericton, Saint John; CA-NL St John's, Corner Brook
CA-PE Charlottetown, Summerside; CA-NT Yellowknife; CA-YT Whitehorse; CA-NU Iqaluit
AU-NSW Sydney, Newcastle, Wollongong, Parramatta; AU-VIC Melbourne, Geelong; AU-QLD Brisbane, Gold Coast, Cairns
AU-WA Perth, Fremantle, Bunbury, Kalgoorlie, Geraldton, Karratha, Port Hedland, Broome, Mandurah, Joondalup
AU-SA Adelaide, Mount Gambier, Whyalla; AU-NT Darwin, Alice Springs; AU-TAS Hobart; AU-ACT Canberra
NZ Auckland, Wellington, Christchurch, Hamilton; IE Dublin, Cork, Galway, Limerick, Waterford
GB London, Manchester, Birmingham, Leeds, Glasgow, Edinburgh, Liverpool, Bristol, Sheffield, Cardiff, Belfast, Newcastle
GB Newcastle upon Tyne, Nottingham, Leicester, Cambridge, Oxford, Reading, Brighton, Southampton, Aberdeen, York, Bath
GB Milton Keynes, Coventry, Guildford, Dundee, Exeter, Norwich, Derby, Swindon, Slough, Perth, Dover
DE-BE Berlin; DE-HH Hamburg; DE-HB Bremen; DE-BY Munich, München, Nuremberg, Nürnberg, Augsburg, Erlangen, Regensburg
DE-BY Ingolstadt, Würzburg; DE-HE Frankfurt, Frankfurt am Main, Wiesbaden, Darmstadt, Kassel, Eschborn; DE-RP Mainz
DE-NW Cologne, Köln, Düsseldorf, Dortmund, Essen, Bonn, Aachen, Münster, Bochum, Duisburg, Bielefeld, Wuppertal
DE-BW Stuttgart, Karlsruhe, Mannheim, Heidelberg, Freiburg, Ulm, Walldorf; DE-SN Leipzig, Dresden, Chemnitz
DE Hanover, Hannover, Braunschweig, Wolfsburg, Kiel, Lübeck, Potsdam, Jena, Erfurt, Magdeburg, Rostock, Saarbrücken
AT Vienna, Wien, Graz, Linz, Salzburg, Innsbruck; CH-ZH Zurich; CH-GE Geneva, Genève; CH-BS Basel; CH-BE Bern, Berne
CH-VD Lausanne; CH-ZG Zug; CH-LU Lucerne, Luzern; CH Lugano, St Gallen, Sankt Gallen, Neuchâtel, Fribourg, Schaffhausen
NL-NH Amsterdam, Haarlem, Hilversum, Hoofddorp; NL-ZH Rotterdam, The Hague, Den Haag, Delft, Leiden; NL-UT Utrecht
NL-NB Eindhoven, Tilburg, Breda; NL Groningen, Nijmegen, Arnhem, Maastricht, Almere, Amersfoort, Enschede, Zwolle
BE Brussels, Bruxelles, Antwerp, Antwerpen, Ghent, Gent, Leuven, Liège; LU Luxembourg; MC Monaco; GI Gibraltar
FR Paris, Lyon, Marseille, Toulouse, Nice, Nantes, Bordeaux, Lille, Strasbourg, Montpellier, Rennes, Grenoble
ES Madrid, Barcelona, Valencia, Seville, Sevilla, Málaga, Bilbao, Zaragoza, Murcia, Granada, Córdoba, Alicante
PT Lisbon, Lisboa, Porto, Braga; IT-MI Milan, Milano; IT-RM Rome, Roma; IT-TO Turin, Torino; IT-NA Naples, Napoli
IT-FI Florence, Firenze; IT-BO Bologna; IT-PA Palermo; IT-CT Catania; IT-MO Modena; IT Genoa, Venice, Verona, Pisa
PL Warsaw, Warszawa, Kraków, Wrocław, Gdańsk, Poznań, Łódź, Katowice; CZ Prague, Praha, Brno; HU Budapest
SK Bratislava, Košice, Žilina; RO Bucharest, Cluj-Napoca, Iași, Timișoara; BG Sofia; GR Athens, Thessaloniki
SE Stockholm, Gothenburg, Göteborg, Malmö; NO Oslo, Bergen; DK Copenhagen, København, Aarhus; FI Helsinki, Espoo
IS Reykjavik; EE Tallinn; LV Riga; LT Vilnius, Kaunas; UA Kyiv, Kiev, Lviv; RS Belgrade, Novi Sad; HR Zagreb
SI Ljubljana; RU Moscow, St Petersburg; TR Istanbul, Ankara, Izmir; CY Limassol, Nicosia; AM Yerevan; KZ Almaty
GE Tbilisi, Batumi, Kutaisi; AL Tirana, Durrës; AZ Baku, Ganja; MD Chișinău, Bălți; ME Podgorica, Budva, Tivat
MT Valletta, Sliema, St Julian's, Birkirkara, Gzira, Msida, Mosta, Ta' Xbiex; MN Ulaanbaatar; LA Vientiane; NE Niamey
GA Libreville, Port-Gentil; SD Khartoum, Port Sudan; TN Tunis, Sfax, Sousse, Ariana, Bizerte; PA Panama City, Colón
MA Casablanca, Rabat, Marrakech, Marrakesh, Tangier, Tanger, Fez, Fès, Agadir, Kenitra, Meknes, Oujda, Salé, Tétouan
KY George Town, Grand Cayman; NC Nouméa; SC Victoria; MO Macao, Macau, Taipa; NA Windhoek
IL Tel Aviv, Tel Aviv-Yafo, Jerusalem, Haifa, Herzliya, Ramat Gan, Petah Tikva, Netanya, Ra'anana, Yokneam, Beersheba
AE Dubai, Abu Dhabi, Sharjah; SA Riyadh, Jeddah, Dammam, Khobar, Dhahran; QA Doha; JO Amman; LB Beirut; BH Manama
EG Cairo, Alexandria; NG Lagos, Abuja; KE Nairobi; GH Accra; ZA Johannesburg, Cape Town, Durban, Pretoria; RW Kigali
IN-KA Bangalore, Bengaluru, Mysore, Mysuru; IN-MH Mumbai, Navi Mumbai, Pune, Nagpur, Thane; IN-TS Hyderabad
IN-TN Chennai, Coimbatore, Madurai, Salem; IN-DL Delhi, New Delhi; IN-HR Gurgaon, Gurugram; IN-UP Noida, Lucknow
IN-WB Kolkata; IN-GJ Ahmedabad, Vadodara, Surat; IN-KL Kochi, Thiruvananthapuram, Trivandrum; IN-RJ Jaipur
IN Chandigarh, Indore, Bhubaneswar, Visakhapatnam, Mohali; PK Karachi, Lahore, Islamabad; BD Dhaka; LK Colombo
CN Beijing, Shanghai, Shenzhen, Guangzhou, Hangzhou, Chengdu, Suzhou, Nanjing, Wuhan, Xi'an, Tianjin, Chongqing, Dalian
JP Tokyo, Osaka, Kyoto, Yokohama, Nagoya, Fukuoka, Sapporo, Kobe, Hiroshima, Chiba, Saitama, Nagasaki, Kumamoto
KR Seoul, Busan; TW Taipei, Hsinchu, Taichung; HK Hong Kong; SG Singapore; MY Kuala Lumpur, Penang; TH Bangkok
VN Hanoi, Ho Chi Minh City, Da Nang; PH Manila, Makati, Taguig, Cebu, Quezon City; ID Jakarta, Surabaya, Bandung, Bali
MX-CMX Mexico City, Ciudad de México; MX-JAL Guadalajara, Zapopan; MX-NLE Monterrey, Apodaca; MX-BCN Tijuana, Mexicali
MX Querétaro, Puebla, Chihuahua, Aguascalientes, San Luis Potosí, Mérida, Oaxaca, Veracruz, Guanajuato, Durango
BR-SP São Paulo, Campinas, Barueri, Santos; BR-RJ Rio de Janeiro; BR-MG Belo Horizonte; BR-RS Porto Alegre
BR-PR Curitiba, Londrina; BR-SC Florianópolis, Joinville, Blumenau; BR-PE Recife; BR-BA Salvador; BR-DF Brasília
BR-CE Fortaleza; BR-PA Belém; BR-MT Cuiabá; BR-MS Campo Grande; BR-MA São Luís; BR-AL Maceió; BR-AM Manaus
AR Buenos Aires, Córdoba, Rosario, Mendoza; CO Bogotá, Medellín, Cali, Barranquilla, Cartagena; CL Santiago
PE Lima, Arequipa; UY Montevideo; EC Quito; CR San Jose, Heredia; GT Guatemala City; PR San Juan; DO Santo Domingo
"""
