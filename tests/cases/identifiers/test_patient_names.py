"""Every name here is made up."""

import pytest

from adjudication.benchmarks.workup.records import WorkupCase
from cases.checks.common import identifiers
from cases.checks.redaction import redact
from cases.identifiers.file_names import quotable
from cases.identifiers.text import identifier_spans, stated_spans
from cases.identifiers.unread_fields import Sieve
from scoring.digests import digest

NAMED = """Patient: <Ottoline Quillfeather>, headache.
Patient: <Quillfeather>
This lady, Ms. <de la Fuente-Arriaga>, has a cough.
Mr <van den Akker> has pain
Mrs <dos Santos> has pain
Mr <el Amrani> has pain
Please scan <Thistlewood> urgently, ?cord compression.
I reviewed <Siobhan> in clinic today.
<Halina> has had two seizures.
Thank you for seeing Mrs [removed]. We gave <Siobhan> steroids.
Thank you for seeing Mrs [removed]. <Halina> is worse.
Pt: <QUILLFEATHER, OTTOLINE> presents with pain
PATIENT: <OTTOLINE QUILLFEATHER> PRESENTS WITH PAIN
Headache. Name: <Zebedee Marrable> Age: 54
Name: <Joost van den Akker>
Name: <Rose White>
patient: <john marrable>, fever
Patient: <J.S.>
<MARRABLE^ZEBEDEE>
<DOE^JANE^Q> CT HEAD
<SMITH JOHN>
A 54-year-old man (<Zebedee Marrable>) with headache.
A 54-year-old man [<Z. Marrable>] with headache.
A woman, <Ottoline Quillfeather>, has a cough.
<Zebedee Marrable>, a 54-year-old man, has a cough.
<ZEBEDEE MARRABLE>, A 54-YEAR-OLD MAN
Today <Zebedee Q. Marrable> is a 54-year-old with a cough.
<Mary Head> is a 54-year-old woman.
<Mark Brown> is a 54 y/o male.
<John Fleming> is a fifty-four-year-old man.
<Ángel Muñiz de Ávila> is a 3-year-old boy.
<A\u0301ngel Mun\u0303iz>, 54, has a cough.
<Ольга Воронцова>, a 54-year-old woman
<Z.M.>, a 54-year-old man
<ZM> is a 54-year-old man.
<john marrable> is a 54 yo man
<Zebedee McMarrable-O'Hara> presented with a cough.
Seen with <Susan Marrable>'s notes.
MRS <QUILLFEATHER> HAS A COUGH
Pt <Zebedee Marrable> 54M
Pt <Marrable, Ottoline> 45F c/o headache.
Patient: <Marrable, Zebulon>
<Marrable, Zebulon> - 72 y/o male with dyspnea.
<MARRABLE Zebulon>, M, 66y. Cough.
Pt: <marrable,john> 54m cough
Thank you for referring <Zebulon Quillfeather>, who is dizzy.
Baby of <Ottoline Quillfeather>, day 3 of life.
Herr <Marrable>, 71 Jahre, Husten.
Mme <Marrable-Quillfeather> tousse.
<Okonkwo, Chidi> - Jefferson Fracture
Jefferson Fracture (<Okonkwo, Chidi>)
Jefferson fracture - <C. Okonkwo>
<OKONKWO, CHIDI EMEKA> | CT cervical spine
<Susan Marrable> - Fracture of the atlas
CT of <Chidi Okonkwo> after a fall.
Discussed with <Zebulon van Marrable>, who agrees.
Ward 7 <Jankowski>
Bed 12B: <Stone>, chest pain
<Jankowski> Ward 7, cough
<Jankowski> (bed 4) has a cough.
<Jankowski>, 54M, cough
Fell at home. <Jankowski> denies pain.
Patient: <Stone>
Pt: <WHITE>. Cough.
Patient: <Brown> presents with a cough.
Name: <Browning>
<OYELARAN_TEMITOPE> CT head
<Oyelaran, T.> - meningioma
<Temitope Oyelaran> headache for 3 days
<Catalina Echeverria> developed a cough.
Ward C <Oyelaran>
Pt <Oyelaran> fell at home.
Seen with his wife <Temitope>.
Reported by: <T. Oyelaran>
Mr <oyelaran> has a cough.
Hosp # <447123>
DOB: <03Mar1957>
DOB <3rd March 57>
Scanned <03.03.21>
Seen on <3-3-21>.
Daughter, <(555) 010 4477>
Lives at <12 Acacia Gardens>.
姓名：<某某某>
患者<某某某>，男，54岁。
<某某>，女性，61岁
<Przybylski K.> - meningioma
<Nguyen Van Thanh>
<Trần Thị Hương> - meningioma
<Oyelaran_Babatunde>_MRI
We saw <Tadhg Ó Súilleabháin> today.
patient_id=<4471234>
54M, <Kowalczyk>, headache
54M <Kowalczyk> headache
54M, <KOWALCZYK>, HEADACHE
54m, <kowalczyk>, headache
F/33 - <Nwachukwu> - postpartum headache
67F, <Brzezinski>, new seizure
<OYELARAN> 54/M HEADACHE
54 yo male (<Papadakis>) with neck pain
Case of <Kowalczyk>.
pt: <oyelaran>
Pt <Lindqvist> presented with diplopia.
<Kovacic>'s MRI shows a mass.
seen with wife, <Anna>
His son (<Mateo>) reports two falls.
Spoke to <Turner>'s wife.
Discussed with <Achterberg> at 14:00."""
HARMLESS = """Please review MRI urgently. We reviewed Doppler and CT. Please see Figure 2.
Mrs [removed] has Parkinson disease, takes Levetiracetam and lives in Leeds.
Patient: Male, 54 years. Pt: Afebrile and well. PT: 12 s. PT: Normal. PT: INR 1.2
Patient: Caucasian woman with Crohn disease. Patient: Presents with Horner syndrome.
Drug name: Zolpidem. Test name: Quantiferon Gold. Patient: N/A
In Tajikistan, a 54-year-old man fell. Recently, a 54-year-old man fell. Here, a 54-year-old man fell.
Case Report: A 54-year-old man. Clinical History: 54-year-old man. HPI: 54M.
CASE PRESENTATION: A 54-YEAR-OLD MAN
This is a 54-year-old man. The Patient is a 54-year-old man. Patient A is a 54-year-old man.
A 54-year-old man (Glasgow Coma Scale 15), a 3-year-old boy (African American) and a woman (G2P1).
A 54-year-old Sri Lankan man, Jehovah's Witness, with Lou Gehrig's disease and a Marcus Gunn pupil.
Pierre Robin sequence, Ann Arbor stage II, Bence Jones protein, Sister Mary Joseph nodule, Von Hippel-Lindau.
Sent from Thomas Jefferson University Hospital to St. Mary Magdalene, on Keppra, Eliquis and Xanax.
Hodgkin Lymphoma presented as a mass. Burkitt Lymphoma, a 5-year survival of 60%.
MR ANGIOGRAPHY. MR BRAIN WO CONTRAST. MS PLAQUES. MRS SHOWS LACTATE. AX T2 FLAIR. WHITE MATTER
Area 3 cm^2, 10^9/L, kg/m^2, x^y, s/mm^2.
Name | Value | Unit
Apgar 8/9/10. APGAR scores of 9/10/10. Titrated 200-400-1000 mg.
Known Hashimoto, Graves disease. Drugs: Keppra, Vimpat. Daughter of Ashkenazi Jewish parents.
54 M. Foley 16 F. Matrix 512-512-1024, doses 250-500-1000.
Patient: White male. Patient: Young, fit and well.
Patient: Black, female. Pt: Day 3 after surgery. Patient: Diabetic, 54M
Ward 7 Neurology. Bed 4 Ward 7. Bay 2 Resus. Admitted to Nightingale Ward 7.
Room 3 CT. Mum denies fever. Envoy 6 F
Situs Inversus. Taenia Solium. Mounier Kuhn. Homer Wright rosettes. Entamoeba Histolytica - Liver Abscess
Somatom Definition (Siemens, Erlangen). Meds: Vimpat, Xeljanz.
Born in Kuala Lumpur. Paid by Gift Card. HEENT PERRLA
Haematometrocolpos, Haematocolpos
患者，男，54岁。患者男性，54岁。该患者，女，61岁。老年人，男，80岁。
Takes Levetiracetam, Lamotrigine.
Hepatitis B. - cirrhosis
Kikuchi Fujimoto. Ziehl Neelsen was negative. Started Zorvak Quillet for sepsis. Patient Demographics.
Starke Kopfschmerzen, seit gestern. Version 3.2.21, lesion 12.10.15 mm, grades 1-2-10, platelets 150 450 1000
With Parkinson's, a 70-year-old man fell. Frank Hematuria. May Thurner syndrome. Mark The Lesion.
54M, Hashimoto, fatigue. 34F, CADASIL, headache. 34F, BRCA1, mass. 71F, Eliquis, fall. 65M, Impella, shock
54M, Somali, fever. 54M, Ukrainian, fever. 54M, Welder, cough.
54m, hemiparesis, dysarthria. pt: afebrile. pt: obtunded, patient: normotensive.
Case of Moyamoya. Case of Sturge-Weber. A case of Lemierre. Case of Nocardia. Re: Keppra
Crohn's MRI protocol. Alzheimer's PET. Today's CT. Troponin declined. Dengue presents with fever.
Family history: mother, Huntington; sister, BRCA. Lives with wife, Independent. Seen by Rheum."""


@pytest.mark.parametrize("marked", NAMED.splitlines())
def test_the_ordinary_ways_of_naming_a_patient_are_found(marked):
    text = marked.replace("<", "").replace(">", "")
    assert [text[slice(*span)] for _, span in identifier_spans(text)] == [marked.split("<")[1].split(">")[0]]


@pytest.mark.parametrize("text", HARMLESS.splitlines())
def test_eponyms_places_drugs_and_headings_are_no_names(text):
    assert [text[slice(*span)] for _, span in identifier_spans(text)] == []


@pytest.mark.parametrize(
    ("table", "found"),
    [
        ("Name\tAge\tSex\nZebulon Marrable\t54\tM", ["Zebulon Marrable"]),
        ("Seen:\n| Surname | MRN | Hb |\n|---|---|---|\n| Marrable | 47112 | 9.1 |", ["Marrable", "47112"]),
        ("\tPatient\tDOB\r\n1\tQuillfeather\t2.3.57\r\n2\tP012\t1957", ["Quillfeather", "2.3.57"]),
        ("Name\tResult\tUnit\nFerritin\t12000\tng/mL\nQuantiferon Gold\tnegative\t", []),
        ("First\tLast\tAge\nTemitope\tOyelaran\t54", ["Temitope", "Oyelaran"]),
        ("Name\tFirst\tLast\nNorepinephrine\t19005\t35732", []),
        ("Name\tAge\n\nResults follow.\nFerritin\t12000", []),
    ],
)
def test_a_pasted_table_is_read_by_its_headers(table, found):
    assert [table[slice(*span)] for _, span in stated_spans(table)] == found


def test_a_name_that_is_now_found_whole_keeps_the_fingerprint_that_was_waived():
    record = WorkupCase(history="Name: Joost van den Akker. AKKER is well.", diagnosis="")
    (found,) = identifiers(record)
    assert found.fingerprint == digest("identifier", "history", "joost")
    assert redact(record, found.fingerprint).history == "Name: [redacted]. [redacted] is well."


def test_unknown_words_that_are_the_diagnosis_are_no_name():
    record = WorkupCase(history="Fever.", title="Okonkwo, Chidi - Zorvak Pellum", diagnosis="Zorvak-Pellum")
    assert [each.quote for each in identifiers(record)] == ["Okonkwo, Chidi"]


def test_a_field_for_bookkeeping_keeps_its_date_but_no_name():
    fields = {"Date added": "14/03/2021", "Uploaded on": "2021-03-14", "Model": "Zorvak Quillet"}
    fields |= {"Pattern": "Crazy Paving"}
    assert Sieve().fields(fields) == fields
    assert Sieve().fields(
        {"Patient": "Stone", "Last": "Oyelaran", "Case title": "Oyelaran, Temitope - MS"}
    ) == {"Case title": "[redacted] - MS"}
    named = {"Lesion size": "Mrs Marrable says 3 cm", "Treatment received": "Surgery on 14/03/2021"}
    assert list(Sieve().fields(named).values()) == ["Mrs [redacted] says 3 cm", "Surgery on [redacted]"]


@pytest.mark.parametrize(
    ("path", "quoted"),
    [
        ("images/12/axial_t2.png", "images/12/axial_t2.png"),
        ("images/Marrable_Zebulon_2.png", "[name withheld]_2.png"),
        ("marrable_02_03_57.jpg", "[name withheld].jpg"),
        ("C:\\Marrable, Zebulon\\f1.png", "…/f1.png"),
        ("4471234/f1.png", "…/f1.png"),
        ("Zebulon.Marr", "[name withheld]"),
    ],
)
def test_a_message_quotes_no_path_that_may_identify(path, quoted):
    assert quotable(path) == quoted


def test_a_program_may_give_a_time_or_a_size_but_no_patient():
    text = "2024-05-31, size 10485761, DOB 1957-03-02, mrn: 4471234"
    assert [text[slice(*span)] for _, span in stated_spans(text)] == ["1957-03-02", "4471234"]
